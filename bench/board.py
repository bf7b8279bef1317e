"""An Andon home, its command line and its server."""

import http.client
import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import timing
from .setup import Bench
from .timing import Ran, check

WORKERS = [f"worker{number}" for number in range(8)]
SETTINGS = """
[kanban]
max_in_progress = 64
orchestrator_profile = "planner"
auto_decompose = false

# The daily backup would start in the middle of a measurement.
[backups]
keep = 0

[agents.relay]
command = ["bash", "-c", "echo $EPOCHREALTIME > $STARTS/$ANDON_CARD; exec andon complete"]
env = ["STARTS"]

[agents.thrifty]
budget = { runs = 1000 }

[agents.lead]
capabilities = ["dispatch"]
""" + "".join(f"[agents.{name}]\n" for name in ["planner", *WORKERS])


class Board:
    def __init__(self, bench: Bench, name: str, size: int = 0, database_url: str = "") -> None:
        self.bench, self.size, self.home = bench, size, bench.folder / name
        self.program, self.starts = str(bench.programs / "andon"), bench.folder / "starts"
        self.env = {
            "PATH": os.environ["PATH"],
            "ANDON_HOME": str(self.home),
            "ANDON_DATABASE_URL": database_url,
            "STARTS": str(self.starts),
        }
        self.home.mkdir()
        self.starts.mkdir(exist_ok=True)
        self.configure("")
        self.run("init")

    def configure(self, more: str) -> None:
        (self.home / "andon.toml").write_text(SETTINGS + more)

    def run(self, *arguments: str, **env: str) -> Ran:
        return timing.run([self.program, *arguments], self.env | env)

    def json(self, *arguments: str, **env: str) -> Any:
        return json.loads(self.run(*arguments, "--json", **env).output)

    def time(self, expected: str, *arguments: str, **env: str) -> float:
        """The milliseconds that a command takes. Its output must hold `expected`."""
        ran = self.run(*arguments, **env)
        check(expected.encode() in ran.output, f"`andon {' '.join(arguments)}` did not print {expected!r}")
        return ran.ms

    def create(self, *arguments: str) -> str:
        return str(self.json("create", "A card", *arguments)["id"])

    def token(self, member: str) -> str:
        return str(self.json("token", "create", member)["token"])

    def counts(self) -> dict[str, int]:
        return dict(self.json("stats")["by_status"])

    @contextmanager
    def serve(self) -> Iterator["Server"]:
        token, log = self.token("sponsor"), self.home.with_suffix(".log")
        command, start = [self.program, "serve", "--listen", "127.0.0.1:0", "--json"], time.perf_counter()
        with (
            log.open("w") as errors,
            subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=errors) as process,
        ):
            try:
                greeting = process.stdout.readline() if process.stdout else b""
                check(greeting, f"`andon serve` did not start: {log.read_text()}")
                yield Server(json.loads(greeting)["url"], token, process.pid, timing.since(start))
            finally:
                process.terminate()


class Server:
    def __init__(self, url: str, token: str, pid: int, ms_to_start: float) -> None:
        self.url, self.token, self.pid, self.ms_to_start = url, token, pid, ms_to_start
        self.address = ("127.0.0.1", int(url.rsplit(":", 1)[1]))
        self.connection, self.last_used = http.client.HTTPConnection(*self.address), time.monotonic()

    def fetch(
        self, path: str, headers: dict[str, str], body: bytes | None = None
    ) -> tuple[http.client.HTTPResponse, bytes]:
        # A server may close a connection that has been idle.
        if time.monotonic() - self.last_used > 2:
            self.connection.close()
        self.connection.request("GET" if body is None else "POST", path, body, headers)
        response = self.connection.getresponse()
        content, self.last_used = response.read(), time.monotonic()
        check(response.status < 400, f"{path} answered {response.status}: {content[:500]!r}")
        return response, content

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Calls the API as the owner: a GET, or with a body a POST."""
        sent = None if body is None else json.dumps(body).encode()
        return json.loads(self.fetch(f"/api/board{path}", {"Authorization": f"Bearer {self.token}"}, sent)[1] or "null")

    def create(self, **fields: object) -> str:
        return str(self.call("/cards", {"title": "A card", **fields})["card"]["id"])

    def work_on(self, card: str, **claim: object) -> float:
        """Claims the next card, which must be this one, and finishes it. Gives the time of the claim."""
        ms, claimed = timing.timed(lambda: self.call("/claim", claim))
        check(claimed and claimed["card"]["id"] == card, "a claim took the wrong card")
        self.call(f"/cards/{card}/finish", {"outcome": "done"})
        return ms
