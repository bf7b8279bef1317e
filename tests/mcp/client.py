"""Puts the official MCP client SDK on standard input and output, for tests/cli/mcp.rs.

    client.py MODE URL          speaks HTTP, with the token in ANDON_TOKEN
    client.py MODE COMMAND...   starts the command, and speaks stdio

MODE is "legacy" for the `initialize` handshake, or "auto" for the newest protocol. The first line
printed lists the tools. Then each line read, [name, arguments], gets a line with the result.
"""

import asyncio
import json
import os
import sys
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def server(target: list[str]) -> Any:
    if not target[0].startswith("http://"):
        return StdioServerParameters(command=target[0], args=target[1:], env=dict(os.environ))
    headers = {"Authorization": f"Bearer {os.environ['ANDON_TOKEN']}"}
    return streamable_http_client(target[0], http_client=httpx2.AsyncClient(headers=headers, timeout=60))


async def relay(mode: str, target: list[str]) -> None:
    async with Client(server(target), mode=mode, read_timeout_seconds=60) as client:
        tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        print(json.dumps({"protocol": client.protocol_version, "tools": tools}), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            result = await client.call_tool(*json.loads(line))
            print(json.dumps({"is_error": result.is_error, "text": result.content[0].text}), flush=True)


if __name__ == "__main__":
    asyncio.run(relay(sys.argv[1], sys.argv[2:]))
