"""Times Andon beside Hermes, graphile-worker and pg-boss, and prints the tables of docs/performance.md."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from . import commands, extremes, pace, postgres, report, serving, setup, timing
from .board import Board
from .postgres import Postgres
from .setup import Bench

Measure = Callable[[Board], dict[str, float]]

#: In this order, so that those which only read see the board as it was seeded.
ON_SEEDED: dict[str, Measure] = {
    "views": commands.views,
    "backup": commands.backup,
    "attach": commands.attach,
    "commands": commands.commands,
    "idle": serving.idle,
    "page": serving.page,
    "api": serving.api,
    "remote": commands.remote,
    "tools": serving.tools,
}
BESIDE_QUEUES: dict[str, Callable[[Board, Postgres], dict[str, float]]] = {
    "hand-off": pace.hand_offs,
    "postgres": pace.on_postgres,
    "sqlite": pace.on_sqlite,
}
ON_EMPTY: dict[str, Measure] = {
    measure.__name__: measure
    for measure in [
        extremes.streams,
        extremes.reminders,
        extremes.chain,
        extremes.children,
        extremes.comments,
        extremes.paused,
    ]
}
ROWS = ["import", *ON_SEEDED, *BESIDE_QUEUES, *ON_EMPTY]
MILLION_ROWS = ["import", "views", "commands", "idle", "page", "tools", "sqlite"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, metavar="CARDS", help="default: 100 10000 100000")
    parser.add_argument("--rows", nargs="+", choices=ROWS, metavar="ROW", help=f"default: all of {' '.join(ROWS)}")
    parser.add_argument("--no-peers", action="store_true", help="time Andon alone")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--million", action="store_true", help="compare Andon on 100,000 and 1,000,000 cards")
    mode.add_argument("--smoke", action="store_true", help="only see that it works: a debug build, and few samples")
    parser.add_argument("--programs", type=Path, metavar="FOLDER", help="time the build in this folder; build nothing")
    parser.add_argument("--disk", default="/var/tmp", metavar="FOLDER", help="where the stores go (default: /var/tmp)")
    parser.add_argument("--write", action="store_true", help="also put the tables in docs/performance.md")
    flags = parser.parse_args()
    sizes = [100] if flags.smoke else [100_000, 1_000_000] if flags.million else [100, 10_000, 100_000]
    flags.sizes, flags.rows = sorted(set(flags.sizes or sizes)), flags.rows or (MILLION_ROWS if flags.million else ROWS)
    if flags.sizes[0] < 100:
        parser.error("a seeded board has at least 100 cards")
    if flags.smoke and flags.write:
        parser.error("the figures of --smoke mean nothing, so they don't go in the manual")
    return flags


def measure(bench: Bench, sizes: list[int], rows: list[str], database: Callable[[], Postgres]) -> None:
    def take(board: Board, name: str, how: Measure) -> None:
        # What one measurement wrote must not be flushed during the next.
        os.sync()
        start = time.perf_counter()
        bench.record(board.size, how(board))
        setup.note(f"{name}{f' at {board.size:,} cards' * bool(board.size)}: {timing.since(start) / 1000:.0f} s")

    on_seeded = ON_SEEDED | {name: lambda board, how=how: how(board, database()) for name, how in BESIDE_QUEUES.items()}
    for size in sizes if set(rows) - ON_EMPTY.keys() else []:
        board = Board(bench, f"board-{size}", size)
        take(board, "import", commands.import_seed)
        for name in filter(rows.__contains__, on_seeded):
            take(board, name, on_seeded[name])
        shutil.rmtree(board.home)
    for name in filter(rows.__contains__, ON_EMPTY):
        take(Board(bench, name), name, ON_EMPTY[name])


def sync_time(folder: Path) -> float:
    with open(folder / "synced", "wb", buffering=0) as file:

        def sample() -> float:
            start = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            return timing.since(start)

        return timing.median(101, sample)


def write(section: str, text: str) -> None:
    page, (begin, end) = setup.ROOT / "docs/performance.md", (f"<!-- {word} {section} -->" for word in ("begin", "end"))
    page.write_text(re.sub(f"(?s){begin}.*{end}", lambda _: f"{begin}\n\n{text}\n\n{end}", page.read_text()))


def main() -> None:
    flags = parse()
    programs = flags.programs.resolve() if flags.programs else setup.build(flags.smoke)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="andon-bench.", dir=flags.disk)))
        # PostgreSQL may run as another user.
        folder.chmod(0o711)
        bench = Bench(programs, folder, flags.smoke, has_peers=not (flags.no_peers or flags.million))
        database = cache(lambda: stack.enter_context(postgres.start(folder / "postgres")))
        machine = f"{setup.hardware()}; the disk syncs an append in {sync_time(folder):.2f} ms"
        try:
            measure(bench, flags.sizes, flags.rows, database)
        except BaseException:
            setup.note("\n".join(["The run stopped. Until then:\n", *report.tables(bench.figures, flags.sizes)]))
            raise
        versions = setup.versions(bench) + ([postgres.version()] if database.cache_info().currsize else [])
    command = " ".join(["scripts/bench", *(word for word in sys.argv[1:] if word != "--write")])
    about = f"From `{command}` on {time.strftime('%Y-%m-%d')}: {', '.join(versions)}. The machine has {machine}."
    text = "\n".join([*report.tables(bench.figures, flags.sizes), textwrap.fill(about, 120, break_on_hyphens=False)])
    print(text)
    if flags.write:
        write("million" if flags.million else "tables", text)


if __name__ == "__main__":
    # So that the servers are stopped and the stores removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        main()
    except (timing.Failure, subprocess.CalledProcessError) as failure:
        sys.exit(f"scripts/bench: {failure}")
