"""smith beside its peers. Run it with scripts/bench."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import peers
from agent_loop import agent_loop
from first_tool import first_tool
from harness import Server, medians, run, show, timed
from project import HANDLERS, SMITH, Project, new_spec
from rules import rules
from undoing import undo

VERBS = ["list", "get", "create", "update", "delete", "export", "restore", "cancel", "sign", "count"]
ADJECTIVES = ["open", "overdue", "shared", "private", "pending", "signed", "draft", "failed", "foreign", "archived"]
NOUNS = ["invoice", "order", "ticket", "message", "contract", "payment", "report", "shipment", "review", "photo"]
NOUNS += ["device", "domain", "coupon", "booking", "survey", "folder", "licence", "refund", "task", "alert"]


def create(work: Path) -> None:
    project = Project(work / "create")
    project.create("bench-same")

    def through_gateway(**more: object) -> float:
        """In a gateway that has made a tool before, so that its search model is loaded."""
        with project.serve() as server:
            server.ask("tools/call", name="smith_create", arguments={"spec": new_spec("bench-before")})
            server.add("bench-before", through="smith_call")
            spec = new_spec("", "node", **more)
            creating = partial(server.ask, "tools/call", name="smith_create", arguments={"spec": spec})
            return timed(creating) + timed(partial(server.add, spec["name"], through="smith_call"))

    def from_a_shell(**more: object) -> float:
        """The tool's start in the background must be over before another is timed, so its first call follows."""
        spec = new_spec("", "node", **more)
        took = timed(partial(project.smith, "create", "-", stdin=json.dumps(spec)))
        assert project.smith("call", spec["name"], "a=2", "b=3").strip() == "5"
        project.smith("stop", "--warm")
        return took

    node_20 = {"base_image": "node:20-alpine"}
    took = medians(
        11,
        new=from_a_shell,
        new_20=partial(from_a_shell, docker=node_20),
        gateway=through_gateway,
        gateway_20=partial(through_gateway, docker=node_20),
        empty=partial(timed, peers.empty_container),
        same=lambda: timed(lambda: project.smith("create", "bench-same", "--cold")),
    )
    for measure, ours in [
        ("`create`, new", "new"),
        ("`create`, new, on Node 20", "new_20"),
        ("`create`, unchanged", "same"),
        ("From `smith_create` to the first result", "gateway"),
        ("The same on Node 20", "gateway_20"),
    ]:
        show(measure, took[ours], "An empty container", took["empty"])
    project.remove_images()


def recipe(work: Path) -> None:
    project, made = Project(work / "by-recipe"), []
    took = medians(3, new=partial(timed, project.create), recipe=lambda: timed(lambda: made.append(peers.recipe(work))))
    show("`create`, new", took["new"], "The recipe", took["recipe"])
    for language in HANDLERS:
        project.create(f"bench-{language}", language)
    peers.fastmcp(work)
    took = medians(
        11,
        node=partial(first_result, "aiwg-mcp/bench-node:1.0.0", "bench-node"),
        recipe=partial(first_result, peers.RECIPE, "add"),
        python=partial(first_result, "aiwg-mcp/bench-python:1.0.0", "bench-python"),
        fastmcp=partial(first_result, peers.FASTMCP, "add"),
    )
    show("First result, Node", took["node"], "The recipe's image", took["recipe"])
    show("First result, Python", took["python"], "FastMCP", took["fastmcp"])
    project.remove_images()
    run("docker", "rmi", *made)


def first_result(image: str, tool: str) -> float:
    with Server("docker", "run", "-i", "--rm", image) as server:
        server.greet().add(tool)
        return server.age()


def start(work: Path) -> None:
    project = Project(work / "start")
    for language in HANDLERS:
        project.create(f"bench-{language}", language)
    took = medians(
        11,
        node=partial(first_result, "aiwg-mcp/bench-node:1.0.0", "bench-node"),
        python=partial(first_result, "aiwg-mcp/bench-python:1.0.0", "bench-python"),
        empty=peers.first_line,
    )
    show("First result, Node", took["node"], "An empty container's first line", took["empty"])
    show("First result, Python", took["python"], "An empty container's first line", took["empty"])
    project.remove_images()


def script(work: Path) -> None:
    project = Project(work / "script")
    project.create("bench-add")
    bare, sandboxed = peers.scripts(work)
    call = [SMITH, "--project", str(project.root), "call", "bench-add", "a=2", "b=3"]
    commands = {"bare": bare, "sandboxed": sandboxed, "cold": [*call, "--cold"], "warm": call}

    def add(command: list[str]) -> None:
        assert run(*command).strip() == "5"

    def alone(command: list[str]) -> float:
        """The engine is still removing a cold call's container when that call has ended."""
        time.sleep(0.2)
        return timed(partial(add, command))

    took = medians(21, **{name: partial(alone, command) for name, command in commands.items()})
    for measure, ours in [("`smith call`", took["warm"]), ("`smith call --cold`", took["cold"])]:
        show(measure, ours, "The bare script", took["bare"])
        show(measure, ours, "The script under sandbox-runtime", took["sandboxed"])
    project.smith("stop", "--warm")
    project.remove_images()


def one_off(work: Path) -> None:
    project = Project(work / "one-off")
    # A launcher such as pyenv's would make the bare command slower.
    bare = [sys.executable, "-c", "print(1)"]
    smith = [SMITH, "--project", str(project.root), "exec"]
    commands = {
        "bare": bare,
        "reading": [*smith, "--", "python3", *bare[1:]],
        "writing": [*smith, "--write", str(project.root / "out"), "--", "python3", *bare[1:]],
    }
    subprocess.run(commands["writing"], capture_output=True, check=False)
    project.smith("approve", "smith.exec", "--any-tool", "--yes")

    def print_one(command: list[str]) -> None:
        assert run(*command).strip() == "1"

    def alone(command: list[str]) -> float:
        """Runs that follow each other at once would not pay for the pause."""
        time.sleep(0.02)
        return timed(partial(print_one, command))

    took = medians(101, **{name: partial(alone, command) for name, command in commands.items()})
    show("`smith exec`", took["reading"], "The bare command", took["bare"])
    show("`smith exec --write out`", took["writing"], "The bare command", took["bare"])
    project.smith("stop", "--warm")


def task(work: Path) -> None:
    """A suite that Node's own runner runs, in a project of 1,000 more files."""
    project = Project(work / "task")
    package = {"type": "module", "scripts": {"test": "node --test", "build": "mkdir -p dist && date > dist/built"}}
    files = {"package.json": json.dumps(package), ".gitignore": "dist/\n"}
    files |= {f"src/{number // 50}/{number}.js": f"export default {number};" for number in range(1000)}
    for number in range(20):
        loading = f'(await import("../src/0/{number}.js")).default'
        files[f"test/{number}.test.js"] = (
            f'import test from "node:test";\ntest("loads", async (t) => t.assert.equal({loading}, {number}));'
        )
    for path, content in files.items():
        (project.root / path).parent.mkdir(parents=True, exist_ok=True)
        (project.root / path).write_text(content)
    project.smith("import", "commands", str(project.root / "package.json"), "--name", "bench-task")
    project.smith("create", "bench-task", "--grant", "--cold")

    # The plain command has the image's own Node and npm, in a container that is running already.
    with peers.shell_in("aiwg-mcp/bench-task:1.0.0", project.root) as plain:

        def passing(suite: Callable[[], str]) -> None:
            assert "pass 20" in suite()

        through = partial(project.smith, "call", "bench-task", "test")
        directly = partial(plain, "npm test")
        took = medians(
            21, through=partial(timed, partial(passing, through)), plain=partial(timed, partial(passing, directly))
        )
    show("A warm task that runs a test suite", took["through"], "`npm test`", took["plain"])
    project.smith("stop", "--warm")
    project.remove_images()


def download(work: Path) -> None:
    project = Project(work / "download")
    with Server("node", "-e", peers.FILE_SERVER) as files:
        url = f"http://localhost:{int(files.stdout.readline())}/"
        body = f"{peers.DOWNLOAD.replace('URL', json.dumps(url))} return String(bytes);"
        project.create_from("bench-download", body, permissions={"network": [url.split("/")[2]]})
        with project.serve("--all") as server, peers.downloader(url) as direct:

            def through() -> None:
                assert server.text_of("bench-download") == str(peers.DOWNLOAD_BYTES)

            def directly() -> None:
                direct.send()
                assert int(direct.stdout.readline()) == peers.DOWNLOAD_BYTES

            took = medians(15, through=partial(timed, through), direct=partial(timed, directly))
    show("200 MB through an allowlist", took["through"], "A direct download", took["direct"])
    project.remove_images()


def flood(work: Path) -> None:
    project = Project(work / "flood")
    project.create("bench-add")
    body = "for (let n = 0; n < 500_000; n++) console.error(`line ${n}`); return 'done';"
    project.create_from("bench-flood", body, limits={"timeout": "5m"})
    spans = []
    with project.serve("--all") as server:

        def slowest(is_over: Callable[[], bool]) -> float:
            longest = 0.0
            while not is_over():
                longest = max(longest, timed(partial(server.add, "bench-add")))
                time.sleep(0.01)
            return longest

        def during_flood() -> float:
            started, flooding = time.perf_counter(), server.begin("tools/call", name="bench-flood")
            longest = slowest(lambda: flooding in server.replies)
            spans.append(time.perf_counter() - started)
            assert server.replies.pop(flooding)["result"]["content"][0]["text"] == "done"
            return longest

        def for_as_long() -> float:
            end = time.perf_counter() + spans[-1]
            return slowest(lambda: time.perf_counter() > end)

        took = medians(7, flood=during_flood, usual=for_as_long)
    show("Slowest call while another tool floods stderr", took["flood"], "Its usual slowest", took["usual"])
    project.remove_images()


def gateway(work: Path) -> None:
    project, image = Project(work / "gateway").fill(1000), "aiwg-mcp/bench-add:1.0.0"
    launchers: dict[str, Callable[[], Server]] = {
        "smith": partial(project.serve, "--all"),
        "proxy": lambda: Server(sys.executable, "-c", peers.PROXY, image).greet(),
    }
    memory = {}

    def launch(name: str, count: int) -> float:
        with launchers[name]() as server:
            assert len(server.ask("tools/list")["tools"]) == count
            age = server.age()
            memory[name] = server.resident_mib()
            return age

    took = medians(5, smith=partial(launch, "smith", 1005), proxy=partial(launch, "proxy", 1))
    show(
        "Launch to 1,000 tools listed",
        took["smith"],
        "FastMCP's proxy, one tool",
        took["proxy"],
    )
    show("Resident memory then", memory["smith"], "FastMCP's proxy", memory["proxy"], "MiB")

    with project.serve("--all") as through, Server("docker", "run", "-i", "--rm", image).greet() as direct:
        calls = {"through": through, "direct": direct}
        took = medians(
            3000, **{name: partial(timed, partial(server.add, "bench-add")) for name, server in calls.items()}
        )
    show("Warm call", took["through"], "A direct call", took["direct"])
    project.remove_images()


def mounts(work: Path) -> None:
    """The same tool with no mount, and with read-only and writable ones of no files and of 100,000."""
    project = Project(work / "mounts")
    for folder in range(5000):
        path = project.root / "full" / str(folder // 50) / str(folder)
        path.mkdir(parents=True)
        for file in range(20):
            (path / f"file-{file}.txt").touch()
    (project.root / "full" / ".env").write_text("TOKEN=hidden")
    (project.root / "empty").mkdir()
    project.create_from("bench-none", "return 'done';")
    for source in ("full", "empty"):
        for name, write in ((source, False), (f"{source}-writable", True)):
            asked = [{"source": source, "target": "/work", "write": write}]
            project.create_from(f"bench-{name}", "return 'done';", permissions={"mounts": asked})

    def each(time_call: Callable[[str], float], rounds: int, *names: str) -> dict[str, float]:
        return medians(rounds, **{name: partial(time_call, f"bench-{name}") for name in (*names, "none")})

    with project.serve("--all") as server:

        def in_series(name: str) -> float:
            return timed(partial(server.text_of, name))

        def after_a_pause(name: str) -> float:
            time.sleep(0.3)
            return in_series(name)

        warm = each(in_series, 3000, "full", "empty", "empty-writable")
        lone = each(after_a_pause, 21, "empty", "empty-writable", "full-writable")
    cold = each(lambda name: timed(partial(project.smith, "call", "--cold", name)), 11, "full", "empty")
    show("Warm call, 100,000 files in a mount", warm["full"], "An empty mount", warm["empty"])
    show("The same", warm["full"], "No mount", warm["none"])
    show("Warm call, an empty, writable mount", warm["empty-writable"], "No mount", warm["none"])
    show("A lone warm call, an empty mount", lone["empty"], "No mount", lone["none"])
    show("The same, writable", lone["empty-writable"], "No mount", lone["none"])
    show("The same, writable, with 100,000 files", lone["full-writable"], "No mount", lone["none"])
    show("`smith call --cold`, 100,000 files in a mount", cold["full"], "No mount", cold["none"])
    show("`smith call --cold`, an empty mount", cold["empty"], "No mount", cold["none"])
    project.remove_images()


def search(work: Path) -> None:
    project, rounds = Project(work / "search"), itertools.count()
    paths = {
        f"/{verb}/{kind}/{noun}": {"post": {"summary": f"{verb} the {kind} {noun} of an account"}}
        for verb, kind, noun in itertools.product(VERBS, ADJECTIVES, NOUNS)
    }
    (work / "api.json").write_text(json.dumps({"openapi": "3.0.0", "paths": paths}))
    project.smith("import", "openapi", f"{work}/api.json", "--name", "bench-many", "--base-url", "http://localhost:1")
    project.smith("create", "bench-many", "--cold")

    def find(server: Server) -> None:
        query = f"remove the overdue bills of customer number {next(rounds)} from the books"
        found = server.ask("tools/call", name="smith_find", arguments={"query": query})["structuredContent"]
        assert found["ranked_by"] == "hybrid" and found["tools"][0]["name"] == "bench-many", found

    with project.serve() as server:
        first = timed(partial(find, server))
        took = medians(
            31,
            gateway=partial(timed, partial(find, server)),
            shell=lambda: timed(lambda: project.smith("search", "remove the overdue bills")),
            empty=partial(timed, peers.empty_container),
        )
    show(
        f"Search, {len(paths):,} operations, in a gateway",
        took["gateway"],
        "An empty container",
        took["empty"],
    )
    show("The same from a shell", took["shell"], "An empty container", took["empty"])
    show("The first, which indexes them", first, "An empty container", took["empty"])
    project.remove_images()


def scale(work: Path) -> None:
    projects = {str(count): Project(work / f"scale-{count}").fill(count) for count in (100, 1000, 10000)}
    actions = {
        "`list`": lambda project: project.smith("list"),
        "`search`": lambda project: project.smith("search", "add two numbers"),
        "`create`, unchanged": lambda project: project.smith("create", "bench-add", "--cold"),
        "`create`, new": lambda project: project.create(),
    }
    for measure, action in actions.items():
        took = medians(31, **{count: partial(timed, partial(action, project)) for count, project in projects.items()})
        show(f"{measure}, 1,000 tools", took["1000"], "100 tools", took["100"])
        show(f"{measure}, 10,000 tools", took["10000"], "1,000 tools", took["1000"])
    for project in projects.values():
        project.remove_images()


def check(work: Path) -> None:
    project = Project(work / "check")

    def checking(count: int) -> Callable[[], float]:
        handler = {"command": {"argv": ["echo", "{{text}}"]}}
        names = [f"tool{number}" for number in range(count)]
        tools = [
            {"name": name, "description": name, "inputs": [{"name": "text"}], "handler": handler} for name in names
        ]
        tests = [{"tool": name, "input": {"text": "a"}, "expect_contains": "a"} for name in names]
        spec = json.dumps({"name": "bench-check", "description": "Many tools", "tools": tools, "tests": tests})
        return lambda: timed(lambda: project.smith("check", "-", stdin=spec))

    took = medians(5, many=checking(5000), few=checking(500))
    show("`check`, a spec of 5,000 tools", took["many"], "500 tools", took["few"])


def main() -> None:
    every = [first_tool, create, start, script, one_off, task, download, flood, gateway]
    every += [mounts, undo, rules, recipe, search, agent_loop, scale, check]
    groups = {group.__name__: group for group in every}
    if unknown := set(sys.argv[1:]) - set(groups):
        raise SystemExit(f"error: no group {unknown.pop()}\nhint: use {', '.join(groups)}")
    print("| Measure | Compared with | smith | Other | Ratio |\n|---|---|--:|--:|--:|", flush=True)
    with tempfile.TemporaryDirectory() as work:
        os.environ |= {"XDG_STATE_HOME": f"{work}/state", "FASTMCP_CHECK_FOR_UPDATES": "off"}
        for name in sys.argv[1:] or groups:
            groups[name](Path(work))


main()
