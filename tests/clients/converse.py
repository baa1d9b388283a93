"""Makes calls on one connection with the official Python client, and reports them as JSON.

Usage: converse.py ERA CALLS URL TOKEN, or converse.py ERA CALLS COMMAND ARGUMENT
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client


async def main(era, calls, target, detail):
    if target.startswith("http"):
        http = create_mcp_http_client(headers={"authorization": f"Bearer {detail}"})
        server = streamable_http_client(target, http_client=http)
    else:
        server = StdioServerParameters(command=target, args=[detail], env=dict(os.environ))
    results, progress = [], []

    async def on_progress(done, total, message):
        progress.append(message)

    async with Client(server, mode=era) as client:
        for name, arguments in json.loads(calls):
            result = await client.call_tool(name, arguments, progress_callback=on_progress)
            results.append(result.model_dump(mode="json", by_alias=True, exclude_none=True))
        tools = [tool.name for tool in (await client.list_tools()).tools]
        print(
            json.dumps({"results": results, "progress": progress, "tools": tools, "version": client.protocol_version})
        )


asyncio.run(main(*sys.argv[1:]))
