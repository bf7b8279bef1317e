"""The command line."""

import json
import shutil

from . import hermes, seed, timing
from .board import Board
from .timing import MIB, check, median


def import_seed(board: Board) -> dict[str, float]:
    ran = board.run("import", str(hermes.seeded(board.size)), "--board", "default")
    check(sum(board.counts().values()) == board.size, "the import lost cards")
    return {"import": ran.ms, "import memory": ran.peak_mib}


def on_one_card(board: Board, **door: str) -> dict[str, float]:
    times, parent = board.bench.count(50), board.create("--to", "agent0")
    card, noted = board.create("--to", "agent0", "--after", parent), board.create("--to", "agent0")
    board.run("comment", card, "A note")
    made: list[str] = []

    def create() -> float:
        ran = board.run("create", "A card", "--to", "agent0", "--json", **door)
        made.append(json.loads(ran.output)["id"])
        return ran.ms

    def finish() -> float:
        board.run("claim", "--task", made[-1])
        return board.time('"status": "done"', "finish", made.pop(), "--done", "ok", "--json", **door)

    return {
        "create": median(times, create),
        "show": median(times, lambda: board.time("A note", "show", card, **door)),
        "comment": median(times, lambda: board.time("A note", "comment", noted, "A note", "--json", **door)),
        "finish": median(times, finish),
        "explain": median(times, lambda: board.time(parent, "explain", card, **door)),
    }


def commands(board: Board) -> dict[str, float]:
    hermes.measure(board, "commands", 1 if board.bench.is_smoke else 3)

    def bare_read() -> float:
        ran = timing.run([str(board.bench.programs / "bare-read"), str(board.home / "andon.db")], board.env)
        check(ran.output.startswith(b"t_"), "the bare read found no card")
        return ran.ms

    return on_one_card(board) | {"bare read": median(board.bench.count(100), bare_read)}


def remote(board: Board) -> dict[str, float]:
    with board.serve() as server:
        figures = on_one_card(board, ANDON_URL=server.url, ANDON_TOKEN=server.token)
    return {f"remote {name}": ms for name, ms in figures.items()}


def whole_list(board: Board, name: str, *arguments: str) -> dict[str, float]:
    def sample() -> tuple[float, float]:
        ran = board.run(*arguments, "--json")
        check(ran.output.count(b'"title":') == board.size, f"`{name}` did not give every card")
        check(ran.output.rstrip().endswith(b"]"), f"`{name}` was cut short")
        return ran.ms, ran.peak_mib

    ms, mib = sorted(sample() for _ in range(3))[1]
    return {name: ms, f"{name} memory": mib}


def views(board: Board) -> dict[str, float]:
    hermes.measure(board, "views", 1 if board.bench.is_smoke else 3)
    times, done = board.bench.count(11), board.size - board.size // 20
    check(board.json("status")["open"]["ready"] == board.counts()["ready"], "`status` and `stats` disagree")
    found = board.json("list", "--all", "--q", seed.SEARCHED, "--limit", "200")
    check(all(seed.SEARCHED in card["title"] + card["body"] for card in found), "the search found a wrong card")
    return {
        "status": median(times, lambda: board.time("t_", "status")),
        "stats": median(times, lambda: board.time(str(done), "stats")),
        "search": median(times, lambda: board.time(found[-1]["id"], "list", "--all", "--q", seed.SEARCHED)),
        "list": median(times, lambda: board.time("ready", "list")),
        **whole_list(board, "list all", "list", "--all"),
        **whole_list(board, "kanban list", "kanban", "list"),
    }


def backup(board: Board) -> dict[str, float]:
    file, restored = board.bench.folder / "backup", board.bench.folder / "restored"
    ran = board.run("backup", str(file))
    back = board.run("restore", str(file), ANDON_HOME=str(restored))
    check(board.json("stats", ANDON_HOME=str(restored))["by_status"] == board.counts(), "the backup lost cards")
    size = file.stat().st_size / MIB
    file.unlink()
    shutil.rmtree(restored)
    return {"backup": ran.ms, "backup memory": ran.peak_mib, "backup size": size, "restore": back.ms}


def attach(seeded: Board) -> dict[str, float]:
    """Until every card of the Hermes board is mirrored."""
    board, root = Board(seeded.bench, f"mirror-{seeded.size}"), seeded.bench.folder / "attached"
    shutil.copytree(hermes.seeded(seeded.size), root)
    ran = board.run("hermes", "attach", str(root))
    check(sum(board.counts().values()) == seeded.size, "the mirror lacks cards")
    shutil.rmtree(root)
    shutil.rmtree(board.home)
    return {"attach": ran.ms, "attach memory": ran.peak_mib}
