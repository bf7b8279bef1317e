"""The rows of a Hermes board that has been in long use. The same size always gives the same rows.

The oldest 95% of the cards are done, each with a run, its events and a result. Half have a comment, and a fifth a
parent. The rest are open: half ready, three tenths behind a ready parent, a tenth blocked and a tenth in triage.
"""

import json
import random
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import accumulate

LAST_CARD_AT = 1_750_000_000
OPEN_STATUSES = ["ready", "todo", "ready", "blocked", "ready", "todo", "triage", "ready", "todo", "ready"]
#: A word that about one card in fourteen has.
SEARCHED = "parser"
COLUMNS = {
    "tasks": "id, title, body, assignee, status, priority, created_by, created_at, started_at, completed_at, result, "
    "block_kind",
    "task_runs": "id, task_id, profile, status, started_at, ended_at, outcome, summary",
    "task_events": "task_id, run_id, kind, payload, created_at",
    "task_comments": "task_id, author, body, created_at",
    "task_links": "parent_id, child_id",
}


def rows(size: int) -> Iterator[tuple[str, tuple[object, ...]]]:
    """Each row, with the name of its table."""
    rng, done = random.Random(1), size - size // 20
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(3, 8))) for _ in range(5000)]
    words[100] = SEARCHED
    # As in a real language, few words are common.
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    latest: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=20))

    def text(length: int) -> str:
        return " ".join(rng.choices(words, cum_weights=weights, k=length))

    for index, number in enumerate(rng.sample(range(1 << 32), size)):
        card, agent, at = f"t_{number:08x}", f"agent{rng.randrange(8)}", LAST_CARD_AT - 60 * (size - index)
        status = "done" if index < done else OPEN_STATUSES[(index - done) % 10]
        result, kind = text(15) if status == "done" else None, "needs_input" if status == "blocked" else None
        started, ended = (at + 5, at + 50) if result else (None, None)
        yield (
            "tasks",
            (card, text(6), text(64), agent, status, rng.randrange(4), "user", at, started, ended, result, kind),
        )
        yield "task_events", (card, None, "created", json.dumps({"assignee": agent}), at)
        if status == "todo" or (result and index and rng.random() < 0.2):
            yield "task_links", (rng.choice(latest["done" if result else "ready"]), card)
        if result:
            run = index + 1
            yield "task_runs", (run, card, agent, "done", started, ended, "completed", result)
            yield "task_events", (card, run, "claimed", json.dumps({"run_id": run}), started)
            if rng.random() < 0.5:
                yield "task_comments", (card, agent, text(25), at + 20)
                yield "task_events", (card, None, "commented", json.dumps({"author": agent}), at + 20)
            yield "task_events", (card, run, "completed", json.dumps({"summary": result}), ended)
        if kind:
            # Without this event, Hermes would promote the card on its next pass.
            yield "task_events", (card, None, "blocked", json.dumps({"reason": text(8), "kind": kind}), at + 30)
        latest[status].append(card)
