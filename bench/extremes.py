"""Boards of extreme shapes. Each function is given an empty one."""

import http.server
import json
import math
import resource
import select
import socket
import sqlite3
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from . import load, timing
from .board import WORKERS, Board
from .timing import check, median, timed


def hear(streams: list[socket.socket], text: bytes) -> None:
    """Reads each of the streams until it has carried the text."""
    unheard = {stream.fileno(): (stream, bytearray()) for stream in streams}
    with select.epoll() as poll:
        for stream in streams:
            poll.register(stream, select.EPOLLIN)
        while unheard:
            ready = poll.poll(60)
            check(ready, f"a stream did not carry {text!r}")
            for number, _ in ready:
                stream, heard = unheard[number]
                piece = stream.recv(16384)
                check(piece, f"a stream ended after {heard[-500:]!r}")
                heard += piece
                if text in heard:
                    poll.unregister(unheard.pop(number)[0])


def streams(board: Board) -> dict[str, float]:
    """The streams are shared out among the tokens of eight agents."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    tokens = [board.token(name) for name in WORKERS]
    with board.serve() as server, ExitStack() as stack:
        opened = []
        for number in range(board.bench.count(1000)):
            opened.append(stack.enter_context(socket.create_connection(server.address)))
            head = f"GET /api/board/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {tokens[number % 8]}"
            opened[-1].sendall(f"{head}\r\n\r\n".encode())
            hear(opened[-1:], b"connected")

        def event() -> float:
            time.sleep(0.1)
            return timed(lambda: hear(opened, server.create().encode()))[0]

        ms = median(board.bench.count(21), event)
        memory, cpu = timing.at_rest(server.pid, 0.5 if board.bench.is_smoke else 6)
        return {"streams": ms, "streams memory": memory, "streams cpu": cpu}


@contextmanager
def slack() -> Iterator[tuple[str, list[bytes]]]:
    """The address of a stand-in for a Slack webhook, and the messages that it has taken."""
    messages: list[bytes] = []

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", messages
        server.shutdown()


def reminders(board: Board) -> dict[str, float]:
    """The reminders fall due while no server runs. The time is from its start until all are delivered."""
    count = board.bench.count(5000)
    with slack() as (url, messages), closing(sqlite3.connect(board.home / "andon.db")) as store:

        def all_told(after: float) -> bool:
            told = "SELECT count(*), (SELECT count(*) FROM notices) FROM watches WHERE told_at >= ?"
            return bool(store.execute(told, [after * 1000]).fetchall() == [(count, 0)])

        board.run("notify-subscribe", "--fallback-for", "sponsor", "--platform", "slack", "--url", url)
        began = time.time()
        with board.serve() as server:
            load.post_all(server, "/cards", [{"title": "Which region?", "status": "blocked"}] * count)
            asked = time.time()
            timing.wait_for("the asks to be delivered", lambda: all_told(began))
        rung = math.ceil(time.time() - began)
        board.configure(f'[waits]\nreminders = ["{rung}s"]\n')
        time.sleep(max(0, asked + rung - time.time()))
        messages.clear()
        start = time.time()
        with board.serve() as server:
            timing.wait_for("the reminders to be delivered", lambda: all_told(start))
            check(messages, "no reminder arrived")
            return {"reminders": (time.time() - start) * 1000, "reminders memory": timing.memory(server.pid, "VmHWM")}


def chain(board: Board) -> dict[str, float]:
    with board.serve() as server:
        cards = [server.create(assignee="worker0")]
        for _ in range(board.bench.count(1000) - 1):
            cards.append(server.create(assignee="worker0", deps=cards[-1:]))
        explain = median(5, lambda: board.time(cards[0], "explain", cards[-1]))
        ms, _ = timed(lambda: [server.work_on(card) for card in cards])
    return {"chain explain": explain, "chain work": ms}


def children(board: Board) -> dict[str, float]:
    count, parent = board.bench.count(10_000), board.create("--to", "worker0")
    with board.serve() as server:
        load.post_all(server, "/cards", [{"title": "A card", "assignee": "worker0", "deps": [parent]}] * count)
    show = median(5, lambda: board.time(parent, "show", parent))
    finish = board.time(parent, "finish", parent, "--done", "ok")
    check(board.counts()["ready"] == count, "a child was not released")
    return {"children show": show, "children finish": finish}


def comments(board: Board) -> dict[str, float]:
    count, card = board.bench.count(10_000), board.create("--to", "worker0")
    with board.serve() as server:
        load.post_all(server, f"/cards/{card}/comment", [{"body": "A note on the work so far. " * 5}] * count)
    check(len(board.json("show", card)["comments"]) == count, "a comment was lost")
    return {
        f"comments {verb}": median(5, lambda: board.time("A note", verb, card, *more, "--json"))  # noqa: B023
        for verb, more in [("show", []), ("context", []), ("comment", ["A note"])]
    }


def paused(board: Board) -> dict[str, float]:
    """The card that can be claimed is behind all those that are held."""
    with board.serve() as server:
        held: dict[str, object] = {"title": "A card", "assignee": "worker0", "priority": 1}
        load.post_all(server, "/cards", [held] * board.bench.count(50_000))
        server.call("/lanes", {"name": "bench", "agents": ["worker0"]})
        run = server.call("/claim", {"lane": "bench"})["run"]["id"]
        in_an_hour = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
        server.call(f"/runs/{run}/exit", {"outcome": "quota", "reset_at": in_an_hour})
        check("worker0" in json.dumps(board.json("quota")), "the provider is not paused")
        samples = [server.work_on(server.create(assignee="worker1")) for _ in range(board.bench.count(51))]
    return {"paused claim": statistics.median(samples)}
