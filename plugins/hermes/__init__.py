"""Andon's shim for Hermes. It forwards to the `andon` program, which makes every decision."""

from __future__ import annotations

import argparse
import os
import resource
from typing import Any

from . import binary, gateway, hermes, lane
from .hermes import Json

# The tools that can block a card, or end its wait.
GUARDED = {"kanban_block", "kanban_unblock", "kanban_complete", "terminal", "execute_code"}


def pre_tool_call(tool_name: str, args: Json, **_: Any) -> Json | None:
    # This process runs an agent, so what it starts from now on is not the owner's doing.
    os.environ["ANDON_AGENT"] = binary.RECORD["agent"]
    if tool_name not in GUARDED:
        return None
    refusal = binary.ask("guard", {"tool": tool_name, "arguments": args}).get("refusal")
    return {"action": "block", "message": refusal} if refusal else None


def kanban_pre_claim(task_id: str, **_: Any) -> Json | None:
    refusal = binary.ask("veto", task_id).get("refusal")
    return {"refuse": refusal} if refusal else None


def take_every_word(parser: argparse.ArgumentParser) -> None:
    # With no character that starts an option, a leading --json or --help goes to Andon too.
    parser.prefix_chars = "\0"
    parser.add_argument("words", nargs=argparse.REMAINDER)


def mark_as_worker() -> None:
    """Lowers the hard limit by which `andon` knows a worker's processes, and refuses them the store."""
    limit, value = binary.RECORD["mark"]
    try:
        resource.setrlimit(limit, (value, value))
    except (OSError, ValueError) as error:
        hermes.warn_once(f"can't mark this process as a worker: {error}")


def register(ctx: Any) -> None:
    if script := os.environ.get("ANDON_TOOLS"):
        lane.register(ctx, script)
        return
    if os.environ.get("HERMES_KANBAN_TASK"):
        mark_as_worker()
    ctx.register_hook("pre_tool_call", pre_tool_call)
    if hermes.has_veto():
        ctx.register_hook(hermes.VETO, kanban_pre_claim)
    for name in hermes.NAMES:
        ctx.register_cli_command(
            name,
            help="Say what is stuck on the kanban boards, and answer it",
            setup_fn=take_every_word,
            handler_fn=lambda parsed: binary.become(parsed.words),
        )
    gateway.register(ctx)
