"""Building Andon, installing the peers, and what one run of the benchmark shares."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from .timing import check

ROOT = Path(__file__).resolve().parent.parent
KEPT = ROOT / "target/bench"
HERMES = "hermes-agent==0.19.0"
QUEUES = ["graphile-worker@0.18.0", "pg-boss@12.40.0"]
LEAST_NODE = (22, 18)

#: Each figure by its name, and then by the size of the board. One that has a board of its own has the size 0.
Figures = dict[str, dict[int, float]]


@dataclass
class Bench:
    programs: Path
    #: Holds every store, so that all are on one disk.
    folder: Path
    is_smoke: bool
    has_peers: bool
    figures: Figures = field(default_factory=lambda: defaultdict(dict))

    def count(self, full: int) -> int:
        """How many samples or cards to use. A smoke test takes just enough to pass through the code."""
        return min(full, max(2, full // 200)) if self.is_smoke else full

    def record(self, size: int, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self.figures[name][size] = value


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout.strip()


def build(is_smoke: bool) -> Path:
    # With the tests, the features are those that `cargo test` has built already.
    output("cargo", "build", "--quiet", "--workspace", "--bins", "--tests" if is_smoke else "--release")
    return ROOT / "target" / ("debug" if is_smoke else "release")


def kept(name: str, recipe: str, make: Callable[[Path], object]) -> Path:
    """A folder under target/bench, made again only when its recipe has changed."""
    folder, stamp = KEPT / name, hashlib.sha256(recipe.encode()).hexdigest()
    if not (folder / "stamp").exists() or (folder / "stamp").read_text() != stamp:
        note(f"Making target/bench/{name}")
        shutil.rmtree(folder, ignore_errors=True)
        KEPT.mkdir(parents=True, exist_ok=True)
        make(folder)
        (folder / "stamp").write_text(stamp)
    return folder


@cache
def hermes_python() -> Path:
    def install(venv: Path) -> None:
        output(sys.executable, "-m", "venv", venv)
        output(venv / "bin/pip", "install", "--quiet", "--disable-pip-version-check", HERMES)

    return Path(os.environ.get("ANDON_TEST_HERMES") or kept("hermes", HERMES, install)) / "bin/python"


@cache
def node() -> Path:
    found = shutil.which("node")
    if found and tuple(map(int, re.findall(r"\d+", output(found, "--version")))) >= LEAST_NODE:
        return Path(found)
    check(shutil.which("micromamba"), "the job queues need Node.js 22.18 or newer. Put it on PATH, or pass --no-peers.")
    package = "nodejs>=24"
    install = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", package, "--prefix"]
    return kept("node", package, lambda folder: output(*install, folder)) / "bin/node"


@cache
def queues() -> Path:
    """The script that drives the job queues, beside their packages."""
    check(shutil.which("npm"), "npm was not found. Install Node.js, or pass --no-peers.")
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", *QUEUES, "--prefix"]
    folder = kept("queues", " ".join(QUEUES), lambda folder: output(*install, folder))
    return Path(shutil.copy(ROOT / "bench/queues.mjs", folder))


def versions(bench: Bench) -> list[str]:
    commit = subprocess.run(["git", "rev-parse", "--short", "HEAD"], capture_output=True, text=True, check=False).stdout
    found = [
        f"Andon {output(bench.programs / 'andon', '--version').split()[-1]} at {commit.strip() or 'an unknown commit'}",
        f"Rust {output('rustc', '--version').split()[1]}",
    ]
    if bench.has_peers:
        ask = "import importlib.metadata as packages; print(packages.version('hermes-agent'))"
        found += [f"Hermes {output(hermes_python(), '-c', ask)}", output(hermes_python(), "--version")]
    if queues.cache_info().currsize:
        found += [package.replace("@", " ") for package in QUEUES] + [f"Node.js {output(node(), '--version')[1:]}"]
    return found


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else platform.machine()}, {gib:.0f} GiB, Linux"
