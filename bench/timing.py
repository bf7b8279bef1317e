"""Timing processes, and checking what they did."""

import os
import re
import select
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MIB = 1 << 20


class Failure(Exception):
    """A result was wrong, so its time means nothing."""


def check(holds: object, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


@dataclass
class Ran:
    ms: float
    output: bytes
    peak_mib: float


def run(command: Sequence[str], env: Mapping[str, str]) -> Ran:
    """Runs a command with its output in memory. The time is from its start to its exit."""
    with open(os.memfd_create("output"), "rb") as output, tempfile.TemporaryFile() as errors:
        files = [(os.POSIX_SPAWN_DUP2, output.fileno(), 1), (os.POSIX_SPAWN_DUP2, errors.fileno(), 2)]
        start, peak = time.perf_counter(), 0.0
        pid = os.posix_spawn(command[0], list(command), env, file_actions=files)
        exited = os.pidfd_open(pid)
        # The peak that `wait` reports includes that of the parent, which is far larger.
        while not select.select([exited], [], [], 0.02)[0]:
            peak = max(peak, memory(pid, "VmHWM"))
        ms = since(start)
        os.close(exited)
        status = os.waitpid(pid, 0)[1]
        errors.seek(0)
        check(status == 0, f"{' '.join(command)} failed: {errors.read().decode()}")
        output.seek(0)
        return Ran(ms, output.read(), peak)


def since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return since(start), result


def median(times: int, sample: Callable[[], float]) -> float:
    return statistics.median(sample() for _ in range(times))


def percentile(samples: Sequence[float], share: int) -> float:
    return sorted(samples)[-(-len(samples) * share // 100) - 1]


def memory(pid: int, field: str) -> float:
    """A figure of /proc/PID/status in MiB, or 0 once the process has exited."""
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def cpu_seconds(pid: int) -> float:
    """All that the process has used. This is how `clock_getcpuclockid` names its clock."""
    return time.clock_gettime((~pid << 3) | 2)


def at_rest(pid: int, seconds: float) -> tuple[float, float]:
    """Resident MiB, and the percentage of a core that is used, once the process has done starting."""

    def load(window: float) -> float:
        before = cpu_seconds(pid)
        time.sleep(window)
        return (cpu_seconds(pid) - before) / window * 100

    wait_for("a process to come to rest", lambda: load(seconds / 5) < 5)
    used = load(seconds)
    return memory(pid, "VmRSS"), used


def wait_for(what: str, is_so: Callable[[], object]) -> None:
    give_up = time.monotonic() + 180
    while not is_so():
        check(time.monotonic() < give_up, f"gave up waiting for {what}")
        time.sleep(0.01)
