"""A server at rest, its page, and the agents' tools."""

import json
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import urlsplit

from . import hermes, timing
from .board import Board
from .timing import check

VIEWS = ["/", "/board", "/cards/ID", "/flow", "/flow/ID", "/projects", "/people", "/settings"]


def idle(board: Board) -> dict[str, float]:
    seconds = 1 if board.bench.is_smoke else 10
    hermes.measure(board, "idle", seconds // 2 + 1)
    with board.serve() as server:
        memory, cpu = timing.at_rest(server.pid, seconds)
        server.fetch("/healthz", {})
        own = timing.memory(server.pid, "RssAnon")
        return {"idle memory": memory, "idle own memory": own, "idle cpu": cpu, "serve start": server.ms_to_start}


def page(board: Board) -> dict[str, float]:
    hermes.measure(board, "page", 1 if board.size > 10_000 else board.bench.count(3))
    card, figures = board.json("list", "--status", "todo", "--limit", "1")[0]["id"], {"page size": 0.0}
    with board.serve() as server:
        link = urlsplit(board.json("open")["url"])
        cookie = server.fetch(f"{link.path}?{link.query}", {})[0].getheader("Set-Cookie", "").split(";")[0]
        for view in VIEWS:
            samples = []
            for _ in range(board.bench.count(11)):
                start = time.perf_counter()
                response, html = server.fetch(view.replace("ID", card), {"Cookie": cookie})
                samples.append(timing.since(start))
                is_whole = response.status == 200 and html.rstrip().endswith(b"</html>")
                check(is_whole and ("ID" not in view or card.encode() in html), f"the view {view} did not show")
            figures[f"page {view}"] = statistics.median(samples)
            figures["page size"] = max(figures["page size"], len(html) / 1000)
    return figures


def api(board: Board) -> dict[str, float]:
    """Two calls that must not read the board's whole history."""
    with board.serve() as server:

        def first_page() -> float:
            ms, page = timing.timed(lambda: server.call("/cards?limit=50"))
            check(page["cards"], "the first page is empty")
            return ms

        def claim() -> float:
            return server.work_on(server.create(assignee="thrifty", priority=9), agent="thrifty")

        times = board.bench.count(21)
        return {"api list": timing.median(times, first_page), "budget claim": timing.median(times, claim)}


class Agent:
    """A session of `andon mcp`, which times each call."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes], samples: dict[str, list[float]]) -> None:
        self.requests, self.replies, self.samples, self.last_id = requests, replies, samples, 0
        about = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        self.send(method="notifications/initialized")

    def send(self, **message: object) -> None:
        self.requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.requests.flush()

    def ask(self, method: str, **params: object) -> Any:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        reply = json.loads(self.replies.readline())
        check("result" in reply, f"{method} failed: {reply}")
        return reply["result"]

    def use(self, tool: str, **arguments: object) -> Any:
        start = time.perf_counter()
        result = self.ask("tools/call", name=f"kanban_{tool}", arguments=arguments)
        self.samples[f"kanban_{tool}"].append(timing.since(start))
        check(not result.get("isError"), f"kanban_{tool} failed: {result}")
        return json.loads(result["content"][0]["text"])


@contextmanager
def session(board: Board, name: str, samples: dict[str, list[float]]) -> Iterator[Agent]:
    command, pipe = [board.program, "mcp", "--agent", name], subprocess.PIPE
    with subprocess.Popen(command, env=board.env, stdin=pipe, stdout=pipe) as process:
        assert process.stdin and process.stdout
        yield Agent(process.stdin, process.stdout, samples)


def use_every_tool(board: Board, builder: Agent, reviewer: Agent, planner: Agent) -> None:
    card, child = (builder.use("create", title="A card", assignee="lead")["task_id"] for _ in range(2))
    builder.use("link", parent_id=card, child_id=child)
    builder.use("list")
    builder.use("true_state", task_id=child)
    builder.use("claim", task_id=card)
    builder.use("heartbeat", task_id=card)
    builder.use("comment", task_id=card, body="A note")
    builder.use("attach", task_id=card, filename="note.txt", content_base64="QSBub3Rl" * 1000)
    builder.use("attach_url", task_id=card, url="https://example.com/note")
    builder.use("attachments", task_id=card)
    builder.use("show", task_id=card)
    builder.use("block", task_id=card, kind="transient", reason="A server is down")
    builder.use("unblock", task_id=card)
    for tool, arguments in [("request_changes", {"reason": "Too long"}), ("verdict", {"verdict": "pass"})]:
        builder.use("claim", task_id=card)
        builder.use("request_review", task_id=card, summary="Ready", reviewer="worker0")
        reviewer.use("claim", task_id=card)
        reviewer.use(tool, task_id=card, **arguments)
    builder.use("claim", task_id=child)
    builder.use("complete", task_id=child, summary="ok")
    check(board.json("show", child)["card"]["status"] == "done", "the tools did not finish a card")
    idea = board.create("--triage")
    board.run("specify", idea)
    planner.use("claim", task_id=idea)
    planner.use("plan", task_id=idea, title="A card", body="A plan", assignee="agent0")


def tools(board: Board) -> dict[str, float]:
    samples: dict[str, list[float]] = defaultdict(list)
    with (
        session(board, "lead", samples) as builder,
        session(board, "worker0", samples) as reviewer,
        session(board, "planner", samples) as planner,
    ):
        for _ in range(board.bench.count(21)):
            use_every_tool(board, builder, reviewer, planner)
        untimed = {tool["name"] for tool in builder.ask("tools/list")["tools"]} - samples.keys()
    check(not untimed, f"the benchmark does not use {untimed}")
    return {name: statistics.median(times) for name, times in samples.items()}
