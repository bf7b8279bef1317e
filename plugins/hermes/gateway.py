"""Keeps Andon running beside the gateway, and offers it the bot's replies and taps.

The two talk in lines of JSON over a socket pair. Unlike a port or a pipe, no other process can open
it, so no agent can pass off an update as a person's. Andon stops when the socket closes.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import itertools
import json
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from typing import IO, Any

from . import binary, hermes
from .hermes import Json

# How long an update may wait for Andon, before it goes to the agent.
PATIENCE = 20
LOOK_EVERY = 0.2
LONGEST_PAUSE = 60
LARGEST_LOG = 5_000_000
# Hermes' own handlers are in group 0, and lower groups go first.
GROUP = -77
# They would make Andon act as someone else, or on another store.
NOT_INHERITED = ("ANDON_AGENT", "ORG_AGENT", "ANDON_URL", "BOARD_URL", "ANDON_TOKEN", "BOARD_TOKEN")


class Sidecar:
    def __init__(self) -> None:
        self.link: socket.socket | None = None
        self.turn = threading.Lock()
        self.ids = itertools.count()
        self.verdicts: dict[int, Future[bool]] = {}
        # Clear while Andon is about to start.
        self.settled = threading.Event()
        self.reconfigured = threading.Event()

    def send(self, message: Json) -> bool:
        with self.turn, contextlib.suppress(OSError):
            if self.link:
                self.link.sendall(json.dumps(message, default=str).encode() + b"\n")
                return True
        return False

    def keep_running(self) -> None:
        pause = 1
        while True:
            started = time.monotonic()
            self.reconfigured.clear()
            try:
                is_wanted = self.run()
            except OSError as error:
                hermes.warn_once(str(error))
                is_wanted = False
            if not is_wanted:
                self.settled.set()
            pause = min(pause * 2, LONGEST_PAUSE) if time.monotonic() - started < LONGEST_PAUSE else 1
            self.reconfigured.wait(pause if is_wanted else LONGEST_PAUSE)

    def run(self) -> bool:
        """Runs Andon until it exits, and says whether it should be running."""
        line, variables = binary.command("sidecar"), binary.environment(binary.facts())
        variables = {name: value for name, value in variables.items() if name not in NOT_INHERITED}
        ours, theirs = socket.socketpair()
        with ours, ours.makefile("rb") as replies:
            with theirs, open_log() as log:
                process = subprocess.Popen(line, stdin=theirs.fileno(), stdout=log, stderr=log, env=variables)
            self.link = ours
            self.send({"token": hermes.token()})
            self.settled.set()
            is_wanted = self.read(replies)
            self.settled.clear()
            with self.turn:
                self.link = None
        process.wait()
        return is_wanted

    def read(self, replies: IO[bytes]) -> bool:
        with contextlib.suppress(OSError, ValueError):
            for reply in map(json.loads, replies):
                if "say" in reply:
                    hermes.warn_once(reply["say"])
                elif "idle" in reply:
                    return False
                elif verdict := self.verdicts.pop(reply["id"], None):
                    verdict.set_result(reply["taken"])
        return True

    def offer(self, update: Json) -> bool:
        """Whether Andon has taken the update. It knows a repeat, so one is safe after a restart."""
        number, verdict = next(self.ids), Future[bool]()
        self.verdicts[number] = verdict
        give_up = time.monotonic() + PATIENCE
        offered_on = None
        while not verdict.done() and self.settled.wait(give_up - time.monotonic()) and time.monotonic() < give_up:
            if (link := self.link) is None and self.settled.is_set():
                break
            if link is not offered_on and self.send({"offer": {"id": number, "update": update}}):
                offered_on = link
            with contextlib.suppress(TimeoutError):
                verdict.result(LOOK_EVERY)
        self.verdicts.pop(number, None)
        return verdict.done() and verdict.result()

    async def on_update(self, update: Any, _: Any) -> None:
        # Nothing else can be Andon's, and ordinary messages must not wait for it.
        message = update.message
        is_answer = message and (message.reply_to_message or (message.text or "").startswith("/start "))
        if not (update.callback_query or is_answer) or not await asyncio.to_thread(self.offer, update.to_dict()):
            return
        if update.callback_query:
            # It only stops the button's spinner.
            with contextlib.suppress(Exception):
                await update.callback_query.answer()
        raise hermes.find("telegram.ext", "ApplicationHandlerStop")

    def listen_to(self, application: Any, _adapter: Any = None) -> None:
        """Hermes' hook for messages misses taps, and replies that come while the agent is busy."""
        if application is not None and GROUP not in application.handlers:
            handler = hermes.find("telegram.ext", "TypeHandler")(hermes.find("telegram", "Update"), self.on_update)
            application.add_handler(handler, GROUP)

    def watch(self) -> None:
        while not hermes.runner() and sys.argv[1:3] != ["gateway", "run"]:
            time.sleep(LOOK_EVERY)
        seen = config_stamp()
        threading.Thread(target=self.keep_running, name="andon", daemon=True).start()
        while True:
            # Hermes makes a new application each time that it reconnects.
            self.listen_to(hermes.telegram_application())
            time.sleep(LOOK_EVERY)
            if (stamp := config_stamp()) != seen:
                # A file that is being saved is empty for a moment.
                time.sleep(LOOK_EVERY)
                if stamp == config_stamp():
                    seen = stamp
                    self.send({"facts": binary.facts()})
                    self.reconfigured.set()


def config_stamp() -> int | None:
    with contextlib.suppress(OSError):
        return (hermes.PROFILE / "config.yaml").stat().st_mtime_ns
    return None


def open_log() -> IO[bytes]:
    file = hermes.PROFILE / "logs" / "andon.log"
    file.parent.mkdir(exist_ok=True)
    if file.exists() and file.stat().st_size > LARGEST_LOG:
        file.replace(file.with_suffix(".log.1"))
    return file.open("ab")


@functools.cache
def sidecar() -> Sidecar:
    """The process's one sidecar, however often Hermes registers the plugin."""
    one = Sidecar()
    threading.Thread(target=one.watch, name="andon-watch", daemon=True).start()
    return one


def register(ctx: Any) -> None:
    # Other commands import the gateway too. The sidecar waits until one really runs.
    if "gateway" not in sys.argv[1:] and "gateway.run" not in sys.modules and not hermes.runner():
        return
    listen_to = sidecar().listen_to
    if hasattr(ctx, "register_telegram_handler"):
        ctx.register_telegram_handler(listen_to)
