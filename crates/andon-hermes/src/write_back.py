"""Changes one Hermes board, through Hermes' own functions. Andon runs this in Hermes' Python.

The job comes as JSON on standard input, and the result leaves as JSON on standard output.
Hermes has no "only if still on this block", so each action looks just before and just after.
"""

import contextlib
import fcntl
import importlib
import json
import os
import sqlite3
import struct
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Later releases split the one module into several.
MODULES = ("kanban_db_connect", "kanban_db_dispatch", "kanban_db")
CHECKPOINT_LOCK = 121
MEND_SECONDS = 10


def hermes(name: str) -> Any:
    for module in MODULES:
        try:
            found = getattr(importlib.import_module(f"hermes_cli.{module}"), name, None)
        except ModuleNotFoundError as error:
            if error.name != f"hermes_cli.{module}":
                raise
        else:
            if found is not None:
                return found
    raise RuntimeError(f"this Hermes has no function called {name}")


class Action:
    def __init__(self, conn: Any, order: Json, moves: list[str]) -> None:
        self.conn, self.order, self.moves, self.id = conn, order, moves, order["id"]

    def task(self) -> Any:
        return self.conn.execute("SELECT * FROM tasks WHERE id = ?", (self.id,)).fetchone()

    def later_events(self, kinds: list[str]) -> list[Any]:
        sql = "SELECT kind, payload FROM task_events WHERE task_id = ? AND id > ?"
        later = self.conn.execute(sql, (self.id, self.order["last_move"])).fetchall()
        return [event for event in later if event["kind"] in kinds]

    def has_moved(self) -> bool:
        return bool(self.later_events(self.moves)) or self.task()["status"] != self.order["status"]

    def is_half_freed(self) -> bool:
        """Whether an earlier try put a guarded card aside, and did not get to unblock it."""
        moves = [(event["kind"], json.loads(event["payload"] or "null")) for event in self.later_events(self.moves)]
        is_guarded = (self.order["deed"], self.order["status"]) == ("unblock", "ready")
        return is_guarded and moves == [("scheduled", {"reason": None})]

    def is_said(self) -> bool:
        if self.order["comment"] is None:
            return True
        # The same words may have answered the question before this one.
        authors = [json.loads(event["payload"])["author"] for event in self.later_events(["commented"])]
        if self.order["author"] not in authors:
            return False
        sql = "SELECT 1 FROM task_comments WHERE task_id = ? AND author = ? AND body = ? AND created_at >= ?"
        said = (self.id, self.order["author"], self.order["comment"].strip(), self.order["not_before"])
        return self.conn.execute(sql, said).fetchone() is not None

    def has_had_effect(self) -> bool:
        if self.order["deed"] == "release":
            task = self.task()
            return task["assignee"] == self.order["to"] and (self.order["status"] != "blocked" or self.has_moved())
        return self.is_said() and (self.order["deed"] == "comment" or self.has_moved())

    def apply(self) -> Json:
        is_retry, only_says = self.order["tries"] > 1, self.order["deed"] == "comment"
        if self.task() is None:
            return {"is": "stale"}
        if is_retry and self.is_half_freed():
            hermes("unblock_task")(self.conn, self.id)
        if is_retry and self.has_had_effect():
            return self.done()
        if not only_says and self.has_moved():
            return {"is": "stale"}
        if self.order["deed"] == "undo" and self.has_worker():
            raise RuntimeError("the card's last worker is still alive")
        # The next worker may start the moment that the card is free, and must find the answer there.
        if self.order["comment"] is not None and not (is_retry and self.is_said()):
            hermes("add_comment")(self.conn, self.id, self.order["author"], self.order["comment"])
        if not only_says:
            if self.has_moved():
                return {"is": "stale"}
            self.free()
        if not self.has_had_effect():
            raise RuntimeError("Hermes took the change, but its board does not show it")
        return self.done()

    def has_worker(self) -> bool:
        pid = self.task()["worker_pid"]
        try:
            return bool(pid) and os.getpgid(pid) > 0
        except ProcessLookupError:
            return False

    def free(self) -> None:
        status = self.order["status"]
        if self.order["deed"] == "release":
            hermes("assign_task")(self.conn, self.id, self.order["to"])
        elif status == "ready":
            # Only an unblock makes Hermes forget the error that its guard rests on.
            hermes("schedule_task")(self.conn, self.id)
            status = "scheduled"
        if status == "triage":
            hermes("specify_triage_task")(self.conn, self.id)
        elif status != "ready":
            hermes("unblock_task")(self.conn, self.id)

    def done(self) -> Json:
        should_start = self.order["deed"] != "comment" and self.task()["status"] == "ready"
        return {"is": "done", "guard": hermes("check_respawn_guard")(self.conn, self.id) if should_start else None}


def act(conn: Any, job: Json) -> list[Json]:
    results = []
    for order in job["actions"]:
        try:
            results.append(Action(conn, order, job["moves"]).apply())
        except Exception as error:  # noqa: BLE001 - one card's failure must not hold up the rest
            results.append({"is": "failed", "error": str(error) or type(error).__name__})
    return results


def tend(conn: Any, _job: Json) -> None:
    """The part of a dispatcher's tick that looks after running cards."""
    settings = importlib.import_module("hermes_cli.config").load_config().get("kanban") or {}
    stale_after = int(settings.get("dispatch_stale_timeout_seconds") or 0)
    hermes("release_stale_claims")(conn)
    hermes("detect_stale_running")(conn, stale_timeout_seconds=stale_after)
    hermes("detect_crashed_workers")(conn)
    hermes("enforce_max_runtime")(conn)


def hand_over(conn: Any, job: Json) -> None:
    """Puts aside each card that Hermes could start. Archiving frees children, so it comes last."""
    steps = {"schedule_task": ("todo", "ready", "blocked"), "archive_task": ("triage", "review")}
    for step, statuses in steps.items():
        for status in statuses:
            for task in conn.execute("SELECT id FROM tasks WHERE status = ?", (status,)).fetchall():
                hermes("add_comment")(conn, task["id"], job["author"], job["note"] + status)
                hermes(step)(conn, task["id"])


def is_cut_short(database: Path) -> bool:
    """Closing the file drops this process's locks on it, so no connection may be open."""
    with database.open("rb") as file:
        page_size, pages = struct.unpack(">16xH10xI", file.read(32))
        return bool(os.fstat(file.fileno()).st_size < pages * (65_536 if page_size == 1 else page_size))


def mend(database: Path) -> None:
    """Hermes' own `connect` fails on such a file. A passive checkpoint changes no row, and makes nobody wait."""
    give_up = time.monotonic() + MEND_SECONDS
    while is_cut_short(database):
        if time.monotonic() > give_up:
            raise RuntimeError("another program keeps a read open on the board; end that program")
        with contextlib.closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=rw", uri=True)) as conn:
            conn.execute("PRAGMA wal_checkpoint(PASSIVE)")
        time.sleep(0.02)


def put_off_checkpoints(database: Path) -> None:
    """Until this process ends. Connecting reads the whole board; `checkpoints.rs` says why that matters."""
    with contextlib.suppress(FileNotFoundError):
        index = os.open(os.path.realpath(database) + "-shm", os.O_RDONLY)
        # An ordinary lock ends as soon as SQLite closes the same file, which is after the longest read.
        if lasting := getattr(fcntl, "F_OFD_SETLKW", None) if sys.platform == "linux" else None:
            fcntl.fcntl(index, lasting, struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, CHECKPOINT_LOCK, 1, 0))
        else:
            fcntl.lockf(index, fcntl.LOCK_SH, 1, CHECKPOINT_LOCK)


def run(job: Json) -> Any:
    if job["do"] == "probe":
        hermes("connect")
        return None
    database = Path(job["database"])
    mend(database)
    if job["do"] == "mend":
        return None
    connect = hermes("connect")
    put_off_checkpoints(database)
    with contextlib.closing(connect(database)) as conn:
        return {"act": act, "tend": tend, "hand_over": hand_over}[job["do"]](conn, job)


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        result = run(json.load(sys.stdin))
    print(json.dumps(result))
