"""What smith is compared with. Each serves one tool, `add`."""

import json
import os
import uuid
from pathlib import Path

from harness import Server, run

NODE = "node:24-alpine"
RECIPE, FASTMCP, FLOOR = (f"smith-bench/{name}" for name in ("recipe", "fastmcp", "floor"))

RECIPE_SERVER = """
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
const server = new McpServer({ name: "add", version: "1.0.0" });
server.registerTool("add", { inputSchema: { a: z.number(), b: z.number() } }, ({ a, b }) => ({
  content: [{ type: "text", text: String(a + b) }],
}));
await server.connect(new StdioServerTransport());
"""
FASTMCP_SERVER = """
from fastmcp import FastMCP
server = FastMCP("add")
@server.tool
def add(a: int, b: int) -> str:
    return str(a + b)
server.run(show_banner=False)
"""
PROXY = """
import os, sys
from fastmcp.server import create_proxy
server = {"command": "docker", "args": ["run", "-i", "--rm", sys.argv[1]], "env": dict(os.environ)}
create_proxy({"mcpServers": {"add": server}}).run(show_banner=False)
"""


def build(folder: Path, tag: str, dockerfile: list[str], files: dict[str, str]) -> str:
    """Builds with the docker CLI, and returns the image's ID."""
    folder.mkdir(exist_ok=True)
    for name, content in {**files, "Dockerfile": "\n".join(dockerfile)}.items():
        (folder / name).write_text(content)
    network = os.environ.get("SMITH_BUILD_NETWORK", "default")
    return run("docker", "build", "-q", "--network", network, "-t", tag, folder).strip()


def recipe(work: Path) -> str:
    """A new tool as MCPSmith makes one: its own package.json, a build, a handshake and a call."""
    dependencies = {"@modelcontextprotocol/sdk": "^1.24.0", "zod": "^3.25.0"}
    package = json.dumps({"name": f"tool-{uuid.uuid4()}", "type": "module", "dependencies": dependencies})
    steps = [f"FROM {NODE}", "WORKDIR /app", "COPY package.json ./", "RUN npm install --omit=dev --no-audit"]
    steps += ["COPY index.mjs ./", 'CMD ["node", "index.mjs"]']
    image = build(work / "recipe", RECIPE, steps, {"package.json": package, "index.mjs": RECIPE_SERVER})
    with Server("docker", "run", "-i", "--rm", RECIPE) as server:
        server.greet().add("add")
    return image


def fastmcp(work: Path) -> None:
    requirements = (Path(__file__).parent / "requirements.txt").read_text()
    steps = ["FROM python:3.13-slim", "COPY requirements.txt /", "RUN pip install -r /requirements.txt"]
    steps += ["ENV FASTMCP_CHECK_FOR_UPDATES=off", "COPY server.py /", 'CMD ["python3", "/server.py"]']
    build(work / "fastmcp", FASTMCP, steps, {"requirements.txt": requirements, "server.py": FASTMCP_SERVER})


def one_layer(work: Path) -> str:
    return build(work / "floor", FLOOR, [f"FROM {NODE}", "COPY new /"], {"new": str(uuid.uuid4())})


def empty_container() -> None:
    run("docker", "run", "--rm", NODE, "true")


def first_line() -> float:
    """Stops the clock before the container's removal, as the clock of a first result does."""
    with Server("docker", "run", "-i", "--rm", NODE, "echo") as container:
        container.stdout.readline()
        return container.age()
