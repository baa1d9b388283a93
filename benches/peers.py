"""What smith is compared with."""

import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Server, run

NODE = "node:24-alpine"
RECIPE, FASTMCP = "smith-bench/recipe", "smith-bench/fastmcp"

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
DOWNLOAD_BYTES = 200_000_000
DOWNLOAD = "let bytes = 0; for await (const chunk of (await fetch(URL)).body) bytes += chunk.length;"
FILE_SERVER = f"""
const file = Buffer.alloc({DOWNLOAD_BYTES}, "smith");
const server = require("node:http").createServer((_, response) => response.end(file));
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
process.stdin.resume().on("end", () => process.exit());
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


def scripts(work: Path) -> tuple[list[str], list[str]]:
    """The commands that run a script of the same work: bare, and in a sandbox with no network and nothing writable."""
    script, settings = work / "add.mjs", work / "sandbox.json"
    script.write_text("console.log(Number(process.argv[2]) + Number(process.argv[3]) + '');")
    network: dict[str, list[str]] = {"allowedDomains": [], "deniedDomains": []}
    settings.write_text(
        json.dumps({"network": network, "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}})
    )
    bare = ["node", str(script), "2", "3"]
    return bare, ["srt", "--settings", str(settings), *bare]


def downloader(url: str) -> Server:
    """A Node process on this machine, which downloads `url` for each line of its input."""
    lines = "for await (const _ of (await import('node:readline')).createInterface({ input: process.stdin }))"
    download = DOWNLOAD.replace("URL", json.dumps(url))
    return Server("node", "--input-type=module", "-e", f"{lines} {{ {download} console.log(String(bytes)); }}")


def empty_container() -> None:
    run("docker", "run", "--rm", NODE, "true")


def first_line() -> float:
    """Stops the clock before the container's removal, as the clock of a first result does."""
    with Server("docker", "run", "-i", "--rm", NODE, "echo") as container:
        container.stdout.readline()
        return container.age()


@contextmanager
def shell_in(image: str, project: Path) -> Iterator[Callable[[str], str]]:
    """Gives what runs a line in a shell that stays open, so that no line pays for a container."""
    mount = ["-v", f"{project}:/project", "-w", "/project", "-e", "HOME=/tmp", "-u", f"{os.getuid()}"]
    with Server("docker", "run", "-i", "--rm", "--network=none", *mount, "--entrypoint=sh", image) as shell:

        def run_line(line: str) -> str:
            shell.stdin.write(f"{line} </dev/null; echo END\n".encode())
            shell.stdin.flush()
            return b"".join(iter(shell.stdout.readline, b"END\n")).decode()

        yield run_line
