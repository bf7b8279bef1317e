"""Hermes' side. `ask` runs one of the jobs below in Hermes' own Python, with no network.

Hermes exits 0 when a command fails, so every output is checked.
"""

import importlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from . import seed, setup, timing
from .board import Board
from .timing import check

HOME = Path(os.environ.get("HERMES_HOME", ""))
PROGRAM = str(Path(sys.executable).with_name("hermes"))


def ask(home: Path, job: str, size: int, times: int) -> dict[str, float]:
    env = ["env", "-i", f"PATH={os.environ['PATH']}", f"HOME={home}", f"HERMES_HOME={home}"]
    command = [str(setup.hermes_python()), "-Wignore", "-m", __name__, job, str(size), str(times)]
    return dict(json.loads(setup.output("unshare", "--map-root-user", "--net", *env, *command).splitlines()[-1]))


def seeded(size: int) -> Path:
    """A Hermes home that is kept between runs, and must not be changed."""
    recipe = setup.HERMES + Path(seed.__file__).read_text()
    return setup.kept(f"board-{size}", recipe, lambda home: ask(home, "fill", size, 1))


def measure(board: Board, job: str, times: int) -> None:
    """Runs a job on a copy of the rows that the board was seeded with."""
    if board.bench.has_peers:
        home = board.bench.folder / f"hermes-{board.size}"
        if not home.exists():
            shutil.copytree(seeded(board.size), home)
            os.sync()
        board.bench.record(board.size, ask(home, job, board.size, times))


def library() -> Any:
    return importlib.import_module("hermes_cli.kanban_db")


def fill(size: int, _: int) -> dict[str, float]:
    connection = library().connect(HOME / "kanban.db")
    connection.execute("PRAGMA cache_size = -500000")
    connection.execute("BEGIN")
    for table, row in seed.rows(size):
        connection.execute(f"INSERT INTO {table} ({seed.COLUMNS[table]}) VALUES ({', '.join('?' * len(row))})", row)
    connection.execute("COMMIT")
    connection.close()
    return {}


def kanban(expected: str, *arguments: str) -> timing.Ran:
    ran = timing.run([PROGRAM, "kanban", *arguments], os.environ)
    check(expected.encode() in ran.output, f"`hermes kanban {' '.join(arguments)}` did not print {expected!r}")
    return ran


def commands(_: int, times: int) -> dict[str, float]:
    cards: list[str] = []

    def create() -> float:
        ran = kanban("A card", "create", "A card", "--assignee", "agent0", "--json")
        cards.append(json.loads(ran.output)["id"])
        return ran.ms

    return {
        "hermes create": timing.median(times, create),
        "hermes comment": timing.median(times, lambda: kanban("Comment added", "comment", cards[0], "A note").ms),
        "hermes show": timing.median(times, lambda: kanban("A note", "show", cards[0]).ms),
        "hermes finish": timing.median(
            times, lambda: kanban("Completed", "complete", cards.pop(), "--result", "ok").ms
        ),
    }


def views(size: int, times: int) -> dict[str, float]:
    whole = kanban("t_", "list", "--json")
    check(len(json.loads(whole.output)) == size, "Hermes did not list every card")
    return {
        "hermes stats": timing.median(times, lambda: kanban(str(size - size // 20), "stats").ms),
        "hermes list": timing.median(times, lambda: kanban("blocked", "list", "--status", "blocked").ms),
        "hermes list all": whole.ms,
        "hermes list all memory": whole.peak_mib,
    }


def cycles(_: int, times: int) -> dict[str, float]:
    """One process, since several corrupt the board in this version. It is handed its cards' ids."""
    hermes = library()
    connection = hermes.connect()
    cards = [hermes.create_task(connection, title="A card", assignee="agent0") for _ in range(times)]
    start = time.perf_counter()
    for card in cards:
        check(hermes.claim_task(connection, card), "Hermes lost a claim")
        check(hermes.complete_task(connection, card, result="ok"), "Hermes did not complete a card")
    return {"hermes cycles": times / timing.since(start) * 1000}


def page(size: int, times: int) -> dict[str, float]:
    """The request that fills the dashboard's board."""
    app = importlib.import_module("fastapi").FastAPI()
    app.include_router(importlib.import_module("plugins.kanban.dashboard.plugin_api").router)
    client = importlib.import_module("fastapi.testclient").TestClient(app)
    client.get("/stats").raise_for_status()
    lengths = []

    def view() -> float:
        start = time.perf_counter()
        content = client.get("/board").raise_for_status().content
        ms = timing.since(start)
        check(content.count(b'"title"') >= size, "Hermes' dashboard did not show every card")
        lengths.append(len(content))
        return ms

    return {"hermes page": timing.median(times, view), "hermes page size": max(lengths) / 1000}


def idle(_: int, seconds: int) -> dict[str, float]:
    log = HOME / "logs/gateway.log"
    with subprocess.Popen([PROGRAM, "gateway", "run"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as gateway:
        try:
            timing.wait_for(
                "Hermes' dispatcher",
                lambda: gateway.poll() is not None or (log.exists() and "kanban dispatcher" in log.read_text()),
            )
            check(gateway.poll() is None, "Hermes' gateway exited")
            return {"hermes idle memory": timing.at_rest(gateway.pid, seconds)[0]}
        finally:
            gateway.kill()


if __name__ == "__main__":
    jobs = {job.__name__: job for job in [fill, commands, views, cycles, page, idle]}
    print(json.dumps(jobs[sys.argv[1]](int(sys.argv[2]), int(sys.argv[3]))))
