"""Builds kanban boards with Hermes' own functions, for the tests of `andon import`.

Usage: boards.py build|move-on, with HERMES_HOME naming a throw-away folder.
`build` writes the id of each card, by a short name, to ids.json in that folder.
"""

import json
import os
import sqlite3
import sys
import time
from pathlib import Path

from hermes_cli import kanban_db as kb

HOME = Path(os.environ["HERMES_HOME"])
IDS = HOME / "ids.json"
ASK = """Need: choose the paper
Why: the printer is waiting
Options:
A — matte
B — gloss
How to reply: A or B"""
BUILT_AT = 1_750_000_000
ASKED_AT = BUILT_AT + 3_600


def set_clock(seconds: int) -> None:
    time.time = lambda: float(seconds)


def started(conn: sqlite3.Connection, title: str, parents: tuple[str, ...] = ()) -> str:
    card = kb.create_task(conn, title=title, assignee="pen", parents=parents)
    assert kb.claim_task(conn, card)
    return card


def refuse_to_spawn(*_args: object, **_options: object) -> None:
    raise OSError("Permission denied: the worker's program")


def failing_cards(conn: sqlite3.Connection) -> dict[str, str]:
    """The dispatcher parks one card at its first failure, and guards the other from a second."""
    ids = {
        "parked": kb.create_task(conn, title="Send the proofs", assignee="default", max_retries=1),
        "guarded": kb.create_task(conn, title="Pay the printer", assignee="default"),
    }
    for _ in range(2):
        kb.dispatch_once(conn, spawn_fn=refuse_to_spawn)
    return ids


def finished_cards(conn: sqlite3.Connection) -> dict[str, str]:
    done = started(conn, "Write the leaflet")
    kb.add_comment(conn, done, "pen", "First draft is up")
    kb.store_attachment_bytes(conn, done, "draft.md", b"# Leaflet\n", uploaded_by="pen")
    kb.store_attachment_bytes(conn, done, "gone.txt", b"soon deleted")
    (kb.task_attachments_dir(done) / "gone.txt").unlink()
    assert kb.complete_task(conn, done, result="Two pages", summary="Wrote it", metadata={"pages": 2})
    shelved = started(conn, "Last year's leaflet")
    assert kb.complete_task(conn, shelved, result="Printed")
    dropped = kb.create_task(conn, title="Hire a skywriter", assignee="pen")
    freed = kb.create_task(conn, title="Tell the press", assignee="Ana Lúcia", parents=[dropped])
    for card in (shelved, dropped):
        assert kb.archive_task(conn, card)
    return {"done": done, "shelved": shelved, "dropped": dropped, "freed": freed}


def waiting_cards(conn: sqlite3.Connection, done: str) -> dict[str, str]:
    asking = started(conn, "Order the paper", (done,))
    behind = kb.create_task(conn, title="Print it", assignee="press", parents=[asking], priority=3)
    held = started(conn, "Upload the files")
    assert kb.block_task(conn, held, reason="no access to the bucket", kind="capability")
    scheduled = kb.create_task(conn, title="Hand them out", assignee="pen")
    assert kb.schedule_task(conn, scheduled, reason="after the fair opens")
    looping = started(conn, "Pick the size")
    assert kb.block_task(conn, looping, reason="Portrait?", kind="needs_input")
    assert kb.unblock_task(conn, looping)
    assert kb.claim_task(conn, looping)
    set_clock(ASKED_AT)
    assert kb.block_task(conn, looping, reason="Which size?", kind="needs_input")
    assert kb.block_task(conn, asking, reason=ASK, kind="needs_input")
    set_clock(ASKED_AT + 60)
    kb.add_comment(conn, asking, "pen", "Still waiting")
    return {"asking": asking, "behind": behind, "held": held, "scheduled": scheduled, "looping": looping}


def build() -> None:
    set_clock(BUILT_AT)
    kb.create_board("shop", name="Loja São João")
    kb.create_board("removed")
    with kb.connect_closing(board="removed") as conn:
        kb.create_task(conn, title="On a removed board")
    kb.remove_board("removed")
    with kb.connect_closing(board="default") as conn:
        ids = failing_cards(conn) | finished_cards(conn)
        ids |= waiting_cards(conn, ids["done"])
        ids["running"] = started(conn, "Fold the leaflets")
    with kb.connect_closing(board="shop") as conn:
        ids["wordy"] = kb.create_task(
            conn,
            title="结账 " + "and so on " * 30 + "to the end",
            body="The body",
            workspace_kind="worktree",
            workspace_path="/srv/shop",
        )
    IDS.write_text(json.dumps(ids))


def move_on() -> None:
    """A day later, work has gone on in Hermes."""
    set_clock(BUILT_AT + 86_400)
    ids = json.loads(IDS.read_text())
    with kb.connect_closing(board="default") as conn:
        assert kb.complete_task(conn, ids["running"], result="All folded")
        kb.add_comment(conn, ids["asking"], "user", "Gloss, said the shop")
        assert kb.unblock_task(conn, ids["asking"])
        ids["new"] = kb.create_task(conn, title="Count what is left", parents=[ids["behind"]])
    IDS.write_text(json.dumps(ids))


if __name__ == "__main__":
    {"build": build, "move-on": move_on}[sys.argv[1]]()
