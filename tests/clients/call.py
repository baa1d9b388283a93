"""Lists and calls a tool with the official Python client. Usage: call.py TOOL JSON COMMAND..."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(tool, arguments, command, *args):
    async with Client(StdioServerParameters(command=command, args=list(args), env=dict(os.environ))) as client:
        print(*(listed.name for listed in (await client.list_tools()).tools))
        print((await client.call_tool(tool, json.loads(arguments))).content[0].text)


asyncio.run(main(*sys.argv[1:]))
