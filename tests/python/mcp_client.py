"""Lists and calls a server's tools with the official client, which checks each result against its schema.

    mcp_client.py CALLS COMMAND...

CALLS is a JSON list of [tool, arguments].
"""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main(calls: str, command: str, *arguments: str) -> None:
    server = StdioServerParameters(command=command, args=list(arguments), env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        answers = [await session.initialize(), await session.list_tools()]
        answers += [await session.call_tool(tool, given) for tool, given in json.loads(calls)]
    print(json.dumps([answer.model_dump(mode="json", by_alias=True) for answer in answers]))


asyncio.run(main(*sys.argv[1:]))
