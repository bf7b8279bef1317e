"""Gives a Hermes worker the tools of its Andon board, and tells the lane what the worker does.

It forwards and decides nothing: the tools are those of `andon mcp`, and the lane reads the events.
"""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import threading
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

# How much of a text goes into an event. The log shows less.
LONGEST_TEXT = 2_000


class Board:
    """An MCP client for the script with which the lane serves the board's tools."""

    def __init__(self, script: str) -> None:
        self.server = subprocess.Popen(
            ["/bin/sh", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )
        self.turn = threading.Lock()
        self.last_id = 0
        client = {"name": "hermes", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.send({"method": "notifications/initialized"})

    def send(self, message: Json) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin, flush=True)

    def ask(self, method: str, params: Json) -> Json:
        with self.turn:
            self.last_id += 1
            self.send({"id": self.last_id, "method": method, "params": params})
            for line in self.server.stdout or []:
                reply = json.loads(line)
                if reply.get("id") != self.last_id or "method" in reply:
                    continue
                if "error" in reply:
                    raise OSError(reply["error"]["message"])
                return dict(reply["result"])
        raise OSError("andon mcp has exited")

    def call(self, tool: str, arguments: Json) -> str:
        try:
            result = self.ask("tools/call", {"name": tool, "arguments": arguments})
        except OSError as error:
            return json.dumps({"error": str(error)})
        return "\n".join(part.get("text", "") for part in result["content"])


class Worker:
    """The hooks of one Hermes process."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.subagents: set[str] = set()
        # Hermes redirects sys.stdout at times.
        self.lane = os.fdopen(os.dup(1), "w", encoding="utf-8")
        self.turn = threading.Lock()

    def tell(self, event: str, **fields: Any) -> None:
        with self.turn:
            # On a line of its own, whatever Hermes has printed before it.
            self.lane.write(f"\n{json.dumps({'andon': event, **fields}, default=str)}\n")
            self.lane.flush()

    def call(self, tool: str, arguments: Json, session: str | None) -> str:
        if session in self.subagents:
            return json.dumps({"error": "Only the main agent may use the board. Report back to it."})
        return self.board.call(tool, arguments)

    def handler(self, tool: str) -> Callable[..., str]:
        return lambda arguments, session_id=None, **_: self.call(tool, arguments, session_id)

    def subagent_start(self, child_session_id: str, **_: Any) -> None:
        self.subagents.add(child_session_id)

    def pre_tool_call(self, tool_name: str, args: Json, session_id: str = "", **_: Any) -> Json | None:
        self.tell("call", tool=tool_name, arguments=args)
        if tool_name != "clarify":
            return None
        # Nobody is at this terminal, so the question goes to the board.
        reply = self.call("kanban_block", {"reason": as_ask(args), "kind": "needs_input"}, session_id)
        return {"action": "block", "message": f"The question was sent with kanban_block, which said: {reply}"}

    def post_tool_call(self, result: Any, **_: Any) -> None:
        self.tell("result", text=str(result)[:LONGEST_TEXT])

    def post_api_request(self, session_id: str, usage: Json | None, **request: Any) -> None:
        message = request.get("assistant_message")
        self.tell(
            "reply",
            session=None if session_id in self.subagents else session_id,
            tokens=usage and usage.get("total_tokens"),
            cost=usage and cost(usage, request),
            # Hermes prints the last reply itself.
            text=getattr(message, "content", None) if getattr(message, "tool_calls", None) else None,
        )

    def api_request_error(self, status_code: int | None, reason: str | None, error: Json, **_: Any) -> None:
        self.tell("error", status=status_code, reason=reason, text=str(error.get("message"))[:LONGEST_TEXT])


def as_ask(clarify: Json) -> str:
    choices = [f"{letter} — {choice}" for letter, choice in zip("ABCDEFGH", clarify.get("choices") or [])]
    lines = [
        f"Need: {clarify.get('question', '')}",
        "Why: The agent can't go on without an answer.",
        f"How to reply: {'one letter' if len(choices) > 1 else 'a sentence'}",
    ]
    return "\n".join(lines + (["Options:", *choices] if len(choices) > 1 else []))


def cost(usage: Json, request: Json) -> float | None:
    """Hermes' own estimate in dollars, which its hooks leave out."""
    try:
        pricing = importlib.import_module("agent.usage_pricing")
        kinds = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
        counts = pricing.CanonicalUsage(**{kind: usage[kind] for kind in kinds})
        estimate = pricing.estimate_usage_cost(
            request["model"], counts, provider=request["provider"], base_url=request["base_url"]
        )
        return float(estimate.amount_usd)
    except (ImportError, AttributeError, KeyError, TypeError):
        return None


def register(ctx: Any, script: str) -> None:
    process = str(os.getpid())
    # A Hermes that the worker starts from its terminal inherits the variables, but not the card.
    if os.environ.setdefault("ANDON_TOOLS_PROCESS", process) != process:
        return
    worker = Worker(Board(script))
    for tool in worker.board.ask("tools/list", {})["tools"]:
        name = tool["name"]
        schema = {"name": name, "description": tool.get("description", ""), "parameters": tool["inputSchema"]}
        ctx.register_tool(name=name, toolset="andon", schema=schema, handler=worker.handler(name), override=True)
    for hook in ("subagent_start", "pre_tool_call", "post_tool_call", "post_api_request", "api_request_error"):
        ctx.register_hook(hook, getattr(worker, hook))
    worker.tell("ready")
