"""Acts on a kanban board with Hermes' own functions, for the tests of `andon hermes attach`.

Usage: live.py EXPRESSION [BOARD], with HERMES_HOME naming a throw-away folder. It prints the value as JSON.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from hermes_cli import kanban_db as kb

HOST_FAULT = "Gateway connection failed"
ASK = "Need: Pick a region.\nWhy: It can't move later.\nHow to reply: one letter\nOptions:\nA — Frankfurt\nB — Dublin"

conn = kb.connect(board=sys.argv[2] if len(sys.argv) > 2 else "default")


def ago(seconds: int) -> None:
    time.time = lambda: time.time_ns() / 1e9 - seconds


def profile(name: str) -> None:
    (Path(os.environ["HERMES_HOME"]) / "profiles" / name).mkdir(parents=True, exist_ok=True)


def new(title: str, **fields: object) -> str:
    return kb.create_task(conn, **{"title": title, "assignee": "default", **fields})


def ask(card: str, reason: str = ASK) -> str:
    assert kb.claim_task(conn, card)
    assert kb.block_task(conn, card, reason=reason, kind="needs_input")
    return card


def tick(error: str | None = None) -> dict[str, object]:
    """One tick of the real dispatcher. Its workers can't start, or have died as soon as they did."""

    def spawn(*_args: object) -> int:
        if error:
            raise OSError(error)
        with subprocess.Popen(["true"]) as worker:
            return worker.pid

    result = kb.dispatch_once(conn, spawn_fn=spawn)
    return {"spawned": [started[0] for started in result.spawned], "skipped": result.skipped_locked}


def state(card: str) -> dict[str, object]:
    task = kb.get_task(conn, card)
    return {
        "status": task.status,
        "assignee": task.assignee,
        "comments": [f"{said.author}: {said.body}" for said in kb.list_comments(conn, card)],
        "events": [event.kind for event in kb.list_events(conn, card)],
    }


def flood(count: int) -> list[str]:
    """Writes on a connection that stays open, while other writers come and go. Unwatched, that loses cards."""
    cards = []
    for number in range(count):
        if number % 100 == 50:
            other = subprocess.run([sys.executable, __file__, "new('Beside')"], capture_output=True, check=True)
            cards.append(json.loads(other.stdout))
        else:
            cards.append(new(f"Card {number}"))
    return cards


def cut_a_checkpoint_short(read_until: str) -> str:
    """Leaves the file shorter than its header says. The read that does it lasts until that file is in the home."""
    conn.execute("PRAGMA wal_autocheckpoint=0")
    card = new("Before the read", body="word " * 4000)
    reader = kb.connect()
    reader.execute("BEGIN")
    reader.execute("SELECT count(*) FROM tasks").fetchall()
    # This changes the newest page again, so the checkpoint skips that one and copies the header.
    conn.execute("UPDATE tasks SET body = replace(body, 'word', 'text') WHERE id = ?", (card,))
    while conn.execute("PRAGMA wal_checkpoint").fetchone()[0]:
        time.sleep(0.01)
    other = subprocess.run([sys.executable, __file__, "None"], capture_output=True, check=False)
    assert b"torn-extend detected" in other.stderr, other.stderr
    give_up = time.monotonic() + 120
    while not Path(os.environ["HERMES_HOME"], read_until).exists() and time.monotonic() < give_up:
        time.sleep(0.05)
    return card


def all_cards() -> list[str]:
    assert conn.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    return [row["id"] for row in conn.execute("SELECT id FROM tasks")]


print(json.dumps(eval(sys.argv[1])))
