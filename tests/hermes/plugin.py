"""Plays a user of Hermes, through its own functions, for the tests of the plugin.

    plugin.py configure FILE KEY JSON     sets a dotted key of a config.yaml
    plugin.py card BOARD TITLE [REASON]   files a card for pen, blocks it if there is a reason, and prints its id
    plugin.py tools JSON                  loads the plugins, and prints their verdict on each [tool, arguments]
    plugin.py claims ID...                the same for each claim, in a Hermes that knows the veto hook
"""

import json
import sys
from pathlib import Path


def configure(file: str, key: str, value: str) -> None:
    import yaml

    place = config = yaml.safe_load(Path(file).read_text())
    *parents, last = key.split(".")
    for parent in parents:
        place = place.setdefault(parent, {})
    place[last] = json.loads(value)
    Path(file).write_text(yaml.safe_dump(config))


def card(board: str, title: str, reason: str | None = None) -> None:
    from hermes_cli import kanban_db

    if board != "default":
        kanban_db.create_board(board)
    connection = kanban_db.connect(board=board)
    # With no assignee, no dispatcher can start it before it is blocked.
    task = kanban_db.create_task(connection, title=title, assignee=None if reason else "pen")
    if reason:
        assert kanban_db.block_task(connection, task, reason=reason, kind="needs_input")
    print(task)


def tools(calls: str) -> None:
    from hermes_cli import plugins

    plugins.discover_plugins()
    for tool, arguments in json.loads(calls):
        print(json.dumps(plugins.get_pre_tool_call_block_message(tool, arguments)), flush=True)


def claims(*tasks: str) -> None:
    from hermes_cli import plugins

    plugins.VALID_HOOKS.add("kanban_pre_claim")
    plugins.discover_plugins()
    for task in tasks:
        # Hermes names its current board, which need not be the card's.
        print(json.dumps(plugins.invoke_hook("kanban_pre_claim", task_id=task, board="default", assignee="pen")))


if __name__ == "__main__":
    {"configure": configure, "card": card, "tools": tools, "claims": claims}[sys.argv[1]](*sys.argv[2:])
