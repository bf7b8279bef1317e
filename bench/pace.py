"""Hand-offs, and claims and finishes by many clients, beside the job queues."""

import json
import re
import statistics
import time
from collections.abc import Callable

from . import hermes, load, setup, timing
from .board import WORKERS, Board, Server
from .postgres import Postgres
from .timing import check

ROUNDS = 3
CLAIMED = re.compile(rb'"card":\{"id":"(\w+)"')
RUN = re.compile(rb'"run":\{"id":(\d+)')


def job_queue(board: Board, database: Postgres, job: str, count: int, rounds: int) -> float:
    env = {"DATABASE_URL": database.create(f"{job.lower()}_{board.size}")}
    ran = timing.run([str(setup.node()), str(setup.queues()), job, str(count), str(rounds)], env)
    return float(statistics.median(json.loads(ran.output)))


def hand_off(board: Board, server: Server, finish: Callable[[str], object]) -> float:
    """From the start of `finish` on a parent, to the first line of its child's worker."""
    parent = server.create(assignee="agent0")
    server.call("/claim", {"task_id": parent})
    child = server.create(assignee="relay", deps=[parent])
    started = board.starts / child
    # The lane is idle by then, as it is when a real parent ends.
    time.sleep(0.005)
    check(not started.exists(), "a child started before its parent had finished")
    start = time.time()
    finish(parent)
    timing.wait_for("a child to start", started.exists)
    timing.wait_for("a child to exit", lambda: server.call(f"/cards/{child}")["runs"][0]["exit_code"] == 0)
    return (float(started.read_text()) - start) * 1000


def hand_offs(board: Board, database: Postgres) -> dict[str, float]:
    figures: dict[str, float] = {}
    times = board.bench.count(200)
    with board.serve() as server:
        doors: dict[str, Callable[[str], object]] = {
            "http": lambda card: server.call(f"/cards/{card}/finish", {"outcome": "done"}),
            "cli": lambda card: board.run("finish", card, "--done", "ok"),
        }
        for door, finish in doors.items():
            samples = [hand_off(board, server, finish) for _ in range(times)]
            figures |= {f"hand-off {door} p{share}": timing.percentile(samples, share) for share in (50, 99)}
    if board.bench.has_peers:
        figures["graphile hand-off"] = job_queue(board, database, "graphileHandOff", times // 2, 1)
    return figures


def worker(token: bytes, finished: list[bytes]) -> load.Client:
    """Asks for its agent's next card and finishes it, until there is none."""
    claim = load.post(b"/claim", token, b"{}")
    while claimed := (yield claim):
        card, run = CLAIMED.findall(claimed)[0], RUN.findall(claimed)[0]
        report = b'{"outcome": "done", "result": "ok", "run_id": %b}' % run
        if b'"status":"done"' in (yield load.post(b"/cards/%b/finish" % card, token, report)):
            finished.append(card)


def rates(board: Board, count: int, tidy: Callable[[], None]) -> dict[str, float]:
    tokens, before = [board.token(name).encode() for name in WORKERS], board.counts()["done"]
    rounds = []
    with board.serve() as server:
        for _ in range(ROUNDS):
            cards: list[dict[str, object]] = [{"title": "A card", "assignee": WORKERS[n % 8]} for n in range(count)]
            filing = load.post_all(server, "/cards", cards)
            tidy()
            finished: list[bytes] = []
            own, servers = time.process_time(), timing.cpu_seconds(server.pid)
            seconds = load.drive(server, (worker(tokens[n % 8], finished) for n in range(load.CLIENTS)))
            check(len(finished) == len(set(finished)) == count, "a card was claimed twice, or never")
            own, servers = time.process_time() - own, timing.cpu_seconds(server.pid) - servers
            rounds.append([count / seconds, count / filing, servers / count * 1000, own / seconds * 100])
    check(board.counts()["done"] == before + ROUNDS * count, "an acknowledged finish is not in the store")
    return dict(zip(["cycles", "creates", "cycle cpu", "clients cpu"], map(statistics.median, zip(*rounds))))


def on_sqlite(board: Board, database: Postgres) -> dict[str, float]:
    count = board.bench.count(6000)
    figures = rates(board, count, lambda: None)
    if board.bench.has_peers:
        figures["graphile cycles"] = job_queue(board, database, "graphileRate", count, ROUNDS)
    hermes.measure(board, "cycles", board.bench.count(500 if board.size < 100_000 else 100))
    return figures


def on_postgres(like: Board, database: Postgres) -> dict[str, float]:
    """The board is a copy of the SQLite one, since restoring is several times as fast as importing."""
    name, count, file = f"board_{like.size}", like.bench.count(1500), like.bench.folder / f"backup-{like.size}"
    board = Board(like.bench, f"postgres-{like.size}", like.size, database.create(name))
    like.run("backup", str(file))
    board.run("restore", str(file))
    file.unlink()
    database.sql(name, "VACUUM ANALYZE")
    database.sql(name, "CHECKPOINT")
    # The job queues' tables are tidied before each round too.
    figures = rates(board, count, lambda: database.sql(name, "VACUUM ANALYZE cards, runs, watches"))
    figures = {f"postgres {figure}": value for figure, value in figures.items()}
    if board.bench.has_peers:
        figures["pg-boss cycles"] = job_queue(board, database, "bossRate", count, ROUNDS)
    return figures
