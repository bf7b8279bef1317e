"""Prints the real Hermes' tools: each one's arguments, and what each call in argv[1] returns.

The calls are a JSON list of [name, arguments], in which "$N" is the task_id that call N returned.
"""

import json
import sys
from typing import Any

from hermes_cli import kanban_db
from tools import kanban_tools  # noqa: F401 - importing it registers the tools
from tools.registry import registry


def play(calls: list[tuple[str, dict[str, Any]]]) -> list[Any]:
    results: list[Any] = []
    for name, arguments in calls:
        for key, value in arguments.items():
            if isinstance(value, str) and value.startswith("$"):
                arguments[key] = results[int(value[1:])]["task_id"]
        if name == "kanban_claim":
            # Hermes has no such tool: its dispatcher claims.
            kanban_db.claim_task(kanban_db.connect(), arguments["task_id"])
            results.append({})
        else:
            results.append(json.loads(registry.dispatch(name, arguments)))
    return results


if __name__ == "__main__":
    names = [name for name in registry.get_all_tool_names() if name.startswith("kanban_")]
    tools = {name: registry.get_schema(name)["parameters"] for name in names}
    print(json.dumps({"tools": tools, "results": play(json.loads(sys.argv[1]))}))
