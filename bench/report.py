"""The tables, and the targets that each row is held to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .serving import VIEWS
from .setup import Figures

SMALL, LARGE, HUGE = 100, 100_000, 1_000_000


@dataclass(frozen=True)
class Target:
    text: str
    #: Raises KeyError if the run lacks a figure that it needs.
    holds: Callable[["Row", Figures], bool]


@dataclass(frozen=True)
class Row:
    label: str
    name: str
    unit: str = "ms"
    #: The figure that it is compared with.
    peer: str = ""
    targets: Sequence[Target] = ()
    #: Whether the job itself grows with the board, of which a twentieth is open.
    grows: bool = False

    def lead(self, figures: Figures, size: int) -> float:
        """How many times as good as the peer it is."""
        ratio = figures[self.name][size] / figures[self.peer][size]
        return ratio if self.unit == "/s" else 1 / ratio

    def growth(self, figures: Figures, small: int, large: int) -> float:
        ratio = figures[self.name][large] / figures[self.name][small]
        return 1 / ratio if self.unit == "/s" else ratio


def gap(unit: str) -> str:
    return "" if unit in ("/s", "%") else " "


def ahead(times: int, size: int) -> Target:
    return Target(f"{times}× at {size:,}", lambda row, figures: row.lead(figures, size) >= times)


def under(most: float, unit: str) -> Target:
    return Target(f"{most:g}{gap(unit)}{unit}", lambda row, figures: max(figures[row.name].values()) <= most)


def under_at_large(most: float, unit: str) -> Target:
    return Target(f"{most:g} {unit} at {LARGE:,}", lambda row, figures: figures[row.name][LARGE] <= most)


def always_ahead(times: int, text: str) -> Target:
    return Target(text, lambda row, figures: all(row.lead(figures, size) > times for size in figures[row.name]))


NEAR_BARE = Target(
    "3 bare reads",
    lambda row, figures: all(ms <= 3 * figures["bare read"][size] for size, ms in figures[row.name].items()),
)
FLAT = Target("growth 1.5×", lambda row, figures: row.growth(figures, SMALL, LARGE) <= 1.5)
ONE_CARD = [ahead(50, SMALL), ahead(200, LARGE), NEAR_BARE, FLAT]
AHEAD = [always_ahead(1, "ahead"), always_ahead(2, "then 2×")]
VERBS = ["create", "show", "comment", "finish", "explain"]

WITH_TARGETS = [
    *(Row(f"`{verb}`", verb, "ms", f"hermes {verb.replace('explain', 'show')}", ONE_CARD) for verb in VERBS),
    *(Row(f"*Hermes `{verb.replace('finish', 'complete')}`*", f"hermes {verb}") for verb in VERBS[:4]),
    Row("*A bare SQLite open and read*", "bare read"),
    Row("`status`", "status", "ms", "hermes stats", [ahead(30, LARGE)], grows=True),
    Row("`stats`", "stats", "ms", "hermes stats", [ahead(30, LARGE)], grows=True),
    Row("Search, first page", "search", "ms", "hermes list", [ahead(30, LARGE)], grows=True),
    Row("`list`, first page", "list", "ms", "hermes list", [ahead(30, LARGE)]),
    Row("*Hermes `stats`*", "hermes stats"),
    Row("*Hermes `list --status blocked`*", "hermes list"),
    Row("`list --all --json`", "list all", "ms", "hermes list all", [ahead(10, LARGE)], grows=True),
    Row("Its memory", "list all memory", "MiB", "hermes list all memory", [under(30, "MiB")]),
    Row("*Hermes `list --json`*", "hermes list all"),
    Row("*Its memory*", "hermes list all memory", "MiB"),
    *(
        Row(f"Hand-off from {how}, p{share}", f"hand-off {door} p{share}", targets=[under(most, "ms")])
        for door, how in [("http", "a finish over HTTP"), ("cli", "a `finish` command")]
        for share, most in [(50, 10), (99, 50)]
    ),
    Row("*graphile-worker, to a handler in its process, p50*", "graphile hand-off"),
    Row("Claim and finish, SQLite", "cycles", "/s", "graphile cycles", AHEAD),
    Row("*graphile-worker*", "graphile cycles", "/s"),
    Row("*Hermes' library*", "hermes cycles", "/s"),
    Row("Claim and finish, PostgreSQL", "postgres cycles", "/s", "pg-boss cycles", AHEAD),
    Row("*pg-boss*", "pg-boss cycles", "/s"),
    *(
        Row(
            f"Page `{view}`", f"page {view}", "ms", "hermes page" * (view == "/board"), [under_at_large(50, "ms")], True
        )
        for view in VIEWS
    ),
    Row("The largest of those pages", "page size", "kB", targets=[under(300, "kB")]),
    Row("*Hermes' dashboard*", "hermes page"),
    Row("*Its size*", "hermes page size", "kB"),
    Row("Idle `serve`, memory", "idle memory", "MiB", "hermes idle memory", [under_at_large(20, "MiB")], grows=True),
    Row("The part of it that is not the program's file", "idle own memory", "MiB", grows=True),
    Row("Idle `serve`, share of a core", "idle cpu", "%", targets=[under(0.5, "%")]),
    Row("*Hermes' idle gateway*", "hermes idle memory", "MiB"),
]


def with_memory(label: str, name: str) -> list[Row]:
    return [Row(label, name, grows=True), Row("Its memory", f"{name} memory", "MiB", grows=True)]


def others(figures: Figures) -> list[Row]:
    return [
        *(Row(f"`{verb}` over HTTP", f"remote {verb}") for verb in VERBS),
        Row("The first 50 of `GET /cards`, which leaves out those done long ago", "api list", grows=True),
        Row("A claim over HTTP for an agent with a budget", "budget claim"),
        *(Row(f"Tool `{name}`", name) for name in sorted(figures) if name.startswith("kanban_")),
        Row("`kanban list --json`", "kanban list", grows=True),
        Row("Its memory", "kanban list memory", "MiB"),
        *with_memory("`import`", "import"),
        *with_memory("`hermes attach`", "attach"),
        *with_memory("`backup`", "backup"),
        Row("`restore`", "restore", grows=True),
        Row("Starting `serve`", "serve start", grows=True),
        Row("Create over HTTP, 32 clients, SQLite", "creates", "/s"),
        Row("Create over HTTP, 32 clients, PostgreSQL", "postgres creates", "/s"),
        Row("The server's CPU time for a claim and finish, SQLite", "cycle cpu"),
        Row("The share of a core that its 32 clients took", "clients cpu", "%"),
    ]


EXTREMES = [
    Row("1,000 event streams: from a write until all have its event", "streams"),
    Row("The server's memory with them", "streams memory", "MiB"),
    Row("Its share of a core while they are idle", "streams cpu", "%"),
    Row("5,000 reminders due at once: from starting `serve` until all are delivered", "reminders"),
    Row("The server's peak memory", "reminders memory", "MiB"),
    Row("A chain 1,000 deep: `explain` on its last card", "chain explain"),
    Row("Claiming and finishing all of it, one client", "chain work"),
    Row("A parent with 10,000 children: `show`", "children show"),
    Row("Its `finish`, which releases them all", "children finish"),
    Row("A card with 10,000 comments: `show`", "comments show"),
    Row("Its `context`", "comments context"),
    Row("One more `comment`", "comments comment"),
    Row("A claim over HTTP behind 50,000 cards that a paused provider holds", "paused claim"),
]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def cell(row: Row, figures: Figures, size: int) -> str:
    # A process that ends within the first look at its memory has no figure.
    value, unit = figures[row.name].get(size), row.unit
    if not value:
        return ""
    if value >= 10_000 and unit in ("ms", "kB"):
        value, unit = value / 1000, {"ms": "s", "kB": "MB"}[unit]
    text = f"{number(value)}{gap(unit)}{unit}"
    return f"{text} ({number(row.lead(figures, size))}×)" if figures.get(row.peer, {}).get(size) else text


def verdict(row: Row, figures: Figures) -> list[str]:
    """The targets that this run can judge, and what it says of them."""
    # Half as much again is allowed for noise, as between the smaller boards.
    most = 15 if row.grows else 1.5
    scales = Target(f"growth {most}×", lambda row, figures: row.growth(figures, LARGE, HUGE) <= most)
    judged = {}
    for target in [scales] if HUGE in figures[row.name] else row.targets:
        try:
            judged[target.text] = target.holds(row, figures)
        except (KeyError, ZeroDivisionError):
            continue
    missed = [text for text, holds in judged.items() if not holds]
    return ["; ".join(judged), f"**missed:** {'; '.join(missed)}" if missed else "met" if judged else ""]


def table(rows: list[Row], figures: Figures, sizes: list[int], is_judged: bool) -> Iterator[str]:
    rows = [row for row in rows if any(figures.get(row.name, {}).values())]
    if rows:
        heads = [f"{size:,} cards" if size else "Andon" for size in sizes]
        yield f"| {' | '.join(['Work', *heads, *['Target', 'Result'] * is_judged])} |"
        yield f"| {' | '.join(['---', *['---:'] * len(sizes), *['---'] * 2 * is_judged])} |"
        for row in rows:
            cells = [cell(row, figures, size) for size in sizes] + verdict(row, figures) * is_judged
            yield f"| {' | '.join([row.label, *cells])} |"
        yield ""


def tables(figures: Figures, sizes: list[int]) -> list[str]:
    return [
        *table(WITH_TARGETS, figures, sizes, True),
        *table(others(figures), figures, sizes, HUGE in sizes),
        *table(EXTREMES, figures, [0], False),
    ]
