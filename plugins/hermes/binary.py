"""Runs the `andon` program. Hermes goes on working when it is missing."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from typing import Any, NoReturn

from . import hermes
from .hermes import Json

RECORD: Json = json.loads((hermes.PLUGIN / "install.json").read_text(encoding="utf-8"))
MISSING = (
    f"the program {RECORD['program']} is missing, so Hermes' boards are not watched and blocks are not checked. "
    f"Install Andon, and run: andon hermes install {hermes.ROOT}"
)
PATIENCE = 20


def command(verb: str) -> list[str]:
    program = shutil.which(RECORD["program"]) or shutil.which("andon")
    if not program:
        raise FileNotFoundError(MISSING)
    return [program, "hermes", "shim", verb]


def facts() -> Json:
    return {**hermes.facts(), "home": RECORD["home"]}


def environment(known: Json) -> dict[str, str]:
    """Without the token, with which an `andon serve` would poll the gateway's bot."""
    inherited = {name: value for name, value in os.environ.items() if name != hermes.TOKEN}
    return {**inherited, "ANDON_HERMES": json.dumps(known, default=str)}


def ask(verb: str, question: Any = None) -> Json:
    """Andon's answer, or an empty one. The gateway reaps every child, so exit codes can't be read."""
    try:
        ran = subprocess.run(
            command(verb),
            input=json.dumps(question, default=str),
            env=environment(facts()),
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
            check=False,
        )
        if ran.stdout:
            return dict(json.loads(ran.stdout))
        hermes.warn_once(ran.stderr.strip())
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        hermes.warn_once(str(error))
    return {}


def become(words: list[str]) -> NoReturn:
    """Hermes drops what a command's handler returns, so only this gives a true exit code."""
    try:
        line = [*command("run"), "--", *words]
        os.execve(line[0], line, environment({**facts(), **hermes.facts_for_doctor()}))
    except OSError as error:
        sys.exit(f"error: {error}")
