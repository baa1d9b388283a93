"""What an agent sends and reads for ten ordinary jobs in a copy of this repository, beside the plain scripts."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Server, run, show
from project import SMITH, Project

REPOSITORY = Path(__file__).parent.parent
READ = {"project": "read"}
SPEC = """name: todos
description: Counts the TODO comments in each folder
permissions: { project: read }
handler: { command: { argv: [python3, -c, %s] } }
tests: [{ files: { src/a: TODO }, expect_contains: 1 in all }]
"""


class Agent:
    """Counts the characters of its calls, as JSON, and of all the text that it is answered."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.sent = 0
        self.read = 0

    def use(self, own_tool: str, /, **arguments: Any) -> str:
        result = self.server.ask("tools/call", name=own_tool, arguments=arguments)
        texts = [block.get("resource", block)["text"] for block in result["content"]]
        assert not result.get("isError"), texts
        self.sent += len(own_tool) + len(json.dumps(arguments, separators=(",", ":")))
        self.read += sum(map(len, texts))
        return str(texts[0])


@dataclass
class Job:
    request: str
    script: str
    route: Callable[[Agent, "Job", dict[str, Any]], str]
    file: str = ""

    @property
    def code(self) -> str:
        return (REPOSITORY / "benches/jobs" / self.script).read_text()


def once(agent: Agent, job: Job, _: object) -> str:
    given = {"arguments": [job.file]} if job.file else {}
    return agent.use("smith_exec", language="python", code=job.code, permissions=READ, **given)


def kept(agent: Agent, job: Job, hit: object) -> str:
    result = once(agent, job, hit)
    agent.use("smith_create", run="last", name=job.script.removesuffix(".py"), description=job.request.capitalize())
    return result


def by_spec(agent: Agent, job: Job, _: object) -> str:
    agent.use("smith_create", spec=SPEC % json.dumps(job.code))
    return agent.use("smith_call", name="todos")


def reused(agent: Agent, job: Job, hit: dict[str, Any]) -> str:
    return agent.use("smith_call", name=hit["name"], arguments=dict.fromkeys(hit["inputs"], job.file))


def built_in(agent: Agent, _: Job, hit: dict[str, Any]) -> str:
    agent.use("smith_create", name=hit["name"])
    sql = "SELECT region, sum(amount) FROM sales GROUP BY 1"
    return agent.use("smith_call", name=hit["name"], arguments={"paths": ["sales.csv"], "sql": sql})


JOBS = [
    Job("find the largest files", "large_files.py", once),
    Job("check Markdown links", "markdown_links.py", once),
    Job("find duplicate files", "duplicates.py", once),
    Job("list the longest Python functions", "long_functions.py", once),
    Job("find undocumented environment variables", "variables.py", once),
    Job("list crates with several versions", "crate_versions.py", once),
    Job("make a table of contents for a Markdown page", "headings.py", kept, "docs/commands.md"),
    Job("table of contents of a Markdown file", "headings.py", reused, "docs/gateway.md"),
    Job("count TODO comments by folder", "todos.py", by_spec),
    Job("sum a CSV column by group", "sales.py", built_in),
]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def agent_loop(work: Path) -> None:
    project = Project(work / "agent-loop")
    run("git", "clone", "--quiet", REPOSITORY, project.root)
    (project.root / "sales.csv").write_text("region,amount\n" + "north,20\nsouth,35\nwest,7\n" * 100)
    # It is the grant that `smith connect` offers.
    config = work / "agent-config/smith/config.yaml"
    config.parent.mkdir(parents=True)
    config.write_text("approve: { mounts: [{ source: . }] }")
    environment = ["env", f"XDG_CONFIG_HOME={config.parent.parent}"]
    counts = []
    with Server(*environment, SMITH, "--project", project.root, "serve").greet() as server:
        for job in JOBS:
            agent = Agent(server)
            hits = json.loads(agent.use("smith_find", query=job.request))["tools"]
            result = job.route(agent, job, hits[0] if hits else {})
            plain = subprocess.check_output([sys.executable, "-c", job.code, job.file], cwd=project.root, text=True)
            assert plain and words(plain) <= words(result), (job.request, result, plain)
            counts.append((agent.sent, len(job.code), agent.read - len(result)))
            if os.environ.get("EACH_JOB"):
                print(job.request, *counts[-1], file=sys.stderr)

    sent, scripts, read = zip(*counts, strict=True)
    show("What an agent sends, for ten jobs", sum(sent), "The plain scripts", sum(scripts), "characters")
    most, script, _ = max(counts, key=lambda count: count[0] / count[1])
    show("The same for the worst job", most, "Its script", script, "characters")
    show("What it reads besides the result, for a job", sum(read) / len(read), "The budget", 600, "characters")
    show("The same for the worst job", max(read), "The budget", 600, "characters")
    project.remove_images()
