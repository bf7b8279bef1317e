#!/usr/bin/env python3
"""Times a built `andon` on a seeded board, and prints the table in docs/performance.md.

    cargo build --release && scripts/measure.py target/release/andon [CARDS]

The board is made in a temporary home. With ANDON_DATABASE_URL set, that must be an empty database.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HAND_OFFS = 100
SETTINGS = """
[agents.outside]
[agents.relay]
command = ["sh", "-c", "date +%s%N > $STARTS/$ANDON_CARD; exec andon complete"]
env = ["STARTS"]
"""


class Board:
    def __init__(self, program: str, home: Path) -> None:
        self.program = str(Path(program).resolve())
        self.home = home
        self.env = {**os.environ, "ANDON_HOME": str(home), "STARTS": str(home.parent)}

    def run(self, *arguments: str) -> bytes:
        return subprocess.run([self.program, *arguments], env=self.env, check=True, capture_output=True).stdout

    def create(self, *arguments: str) -> str:
        return str(json.loads(self.run("create", "--json", "A card", *arguments))["id"])

    def claimed(self) -> str:
        card = self.create("--to", "outside")
        self.run("claim", card)
        return card

    def time(self, times: int, arguments: Callable[[], list[str]]) -> list[float]:
        """Milliseconds from start to exit. Making the arguments is not timed."""
        samples = []
        for _ in range(times):
            command = [self.program, *arguments()]
            start = time.perf_counter()
            subprocess.run(command, env=self.env, check=True, stdout=subprocess.DEVNULL)
            samples.append((time.perf_counter() - start) * 1000)
        return samples


def fill(board: Board, count: int) -> None:
    """95% of the cards are done. Each has 70 words, from a vocabulary in which few are common."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(5000)]
    words[100] = "parser"
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    cards = [
        {
            "id": f"t_{number:08x}",
            "title": " ".join(rng.choices(words, weights, k=6)),
            "body": " ".join(rng.choices(words, weights, k=64)),
            "assignee": f"agent{number % 8}",
            "status": "done" if number < count * 0.95 else rng.choice(["ready", "ready", "blocked", "triage"]),
            "priority": rng.randrange(4),
            "created_at": 1_750_000_000 + number,
        }
        for number in range(count)
    ]
    export = board.home.parent / "cards.json"
    export.write_text(json.dumps(cards))
    board.run("import", str(export), "--board", "default")


def hand_offs(board: Board) -> list[float]:
    """From starting the command that finishes a parent, to the first instruction of its child's worker."""
    samples = []
    for _ in range(HAND_OFFS):
        parent = board.claimed()
        started = board.home.parent / board.create("--to", "relay", "--after", parent)
        start = time.time_ns()
        board.run("finish", parent, "--done", "ok")
        while not (started.exists() and started.read_text().endswith("\n")):
            if time.time_ns() - start > 30e9:
                sys.exit("the child never started")
            time.sleep(0.01)
        samples.append((int(started.read_text()) - start) / 1e6)
    return samples


def commands(board: Board) -> dict[str, list[float]]:
    card = board.create("--to", "outside", "--after", board.create())
    return {
        "`create`": board.time(100, lambda: ["create", "A card", "--to", "outside"]),
        "`show`": board.time(100, lambda: ["show", card]),
        "`explain`": board.time(100, lambda: ["explain", card]),
        "`comment`": board.time(100, lambda: ["comment", card, "A note"]),
        "`finish`": board.time(100, lambda: ["finish", board.claimed(), "--done", "ok"]),
        "`list`": board.time(20, lambda: ["list", "--limit", "200", "--json"]),
        "`list --all --q parser`": board.time(20, lambda: ["list", "--all", "--q", "parser", "--limit", "200", "--json"]),
        "`stats`": board.time(20, lambda: ["stats"]),
        "`status`": board.time(20, lambda: ["status"]),
        "`list --all --json`": board.time(3, lambda: ["list", "--all", "--json"]),
    }


def summary(samples: list[float]) -> str:
    return f"{statistics.median(samples):.1f} / {sorted(samples)[len(samples) * 99 // 100 - 1]:.1f}"


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        board = Board(sys.argv[1], Path(folder) / "home")
        board.home.mkdir()
        (board.home / "andon.toml").write_text(SETTINGS)
        board.run("init")
        fill(board, int(sys.argv[2]) if len(sys.argv) == 3 else 100_000)
        alone = commands(board)

        serve = [board.program, "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(serve, env=board.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                url = server.stdout.readline().split()[-1] if server.stdout else ""
                token = json.loads(board.run("token", "create", "sponsor", "--json"))["token"]
                hand_off = hand_offs(board)
                board.env |= {"ANDON_URL": url, "ANDON_TOKEN": token}
                served = commands(board)
            finally:
                server.terminate()

    print("| Milliseconds: median / 99th percentile | On the store | Through a server |\n| --- | ---: | ---: |")
    for name, samples in alone.items():
        print(f"| {name} | {summary(samples)} | {summary(served[name])} |")
    print(f"| A parent's `finish` to its child's start | {summary(hand_off)} | |")


if __name__ == "__main__":
    main()
