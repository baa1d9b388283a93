"""smith beside its peers. Run it with scripts/bench."""

import itertools
import json
import os
import sys
import tempfile
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

import peers
from harness import Server, medians, run, timed

SMITH = os.environ["SMITH"]
HANDLERS = {
    "node": "export default ({ a, b }) => String(a + b); //",
    "python": "def handle(args, ctx): return str(args['a'] + args['b']) #",
}
VERBS = ["list", "get", "create", "update", "delete", "export", "restore", "cancel", "sign", "count"]
ADJECTIVES = ["open", "overdue", "shared", "private", "pending", "signed", "draft", "failed", "foreign", "archived"]
NOUNS = ["invoice", "order", "ticket", "message", "contract", "payment", "report", "shipment", "review", "photo"]
NOUNS += ["device", "domain", "coupon", "booking", "survey", "folder", "licence", "refund", "task", "alert"]


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir()

    def smith(self, *args: str, stdin: str = "") -> str:
        return run(SMITH, "--project", self.root, *args, stdin=stdin)

    def serve(self, *args: str) -> Server:
        return Server(SMITH, "--project", self.root, "serve", *args).greet()

    def create(self, name: str = "", language: str = "node") -> None:
        """A tool that no cache has seen."""
        spec = {
            "name": name or f"bench-{uuid.uuid4().hex[:8]}",
            "description": "Adds two numbers",
            "inputs": [{"name": name, "type": "integer", "required": True} for name in "ab"],
            "handler": {language: f"{HANDLERS[language]} {uuid.uuid4()}"},
            "tests": [{"input": {"a": 2, "b": 3}, "expect_contains": "5"}],
        }
        self.smith("create", "-", stdin=json.dumps(spec))

    def fill(self, count: int) -> "Project":
        """Builds one tool, and registers copies of it under other names, which share its image."""
        states = Path(os.environ["XDG_STATE_HOME"]) / "smith/projects"
        others = set(states.glob("*"))
        self.create("bench-add")
        (state,) = set(states.glob("*")) - others
        record, catalog = (state / "tools/bench-add.json").read_text(), self.root / ".aiwg/smiths/mcpsmith/catalog.yaml"
        head, entry = catalog.read_text().split("tools:\n")
        entries = [entry]
        for name in (f"copy-{number:05}" for number in range(1, count)):
            (state / f"tools/{name}.json").write_text(record.replace("bench-add", name))
            entries.append(entry.replace("bench-add", name).replace("two numbers", f"two numbers for unit{name[5:]}"))
        catalog.write_text(f"{head}tools:\n{''.join(entries)}")
        return self

    def remove_images(self) -> None:
        (self.root / ".aiwg/smiths/mcpsmith/catalog.yaml").unlink(missing_ok=True)
        self.smith("prune")


def show(measure: str, ours: float, peer: str, theirs: float, target: str = "", unit: str = "ms") -> None:
    scale = 1000 if unit == "ms" else 1
    figures = " | ".join(f"{value * scale:,.{2 if value * scale < 10 else 0}f} {unit}" for value in (ours, theirs))
    print(f"| {measure} | {peer} | {figures} | {ours / theirs:.3f} | {target} |", flush=True)


def create(work: Path) -> None:
    project, made = Project(work / "create"), []
    project.create("bench-same")
    slow = medians(3, recipe=lambda: timed(lambda: made.append(peers.recipe(work))))
    took = medians(
        11,
        new=partial(timed, project.create),
        same=lambda: timed(lambda: project.smith("create", "bench-same")),
        layer=lambda: timed(lambda: made.append(peers.one_layer(work))),
        empty=partial(timed, peers.empty_container),
    )
    show("`create`, new", took["new"], "The recipe", slow["recipe"], "target 0.125")
    show("`create`, new", took["new"], "One layer and an empty container", took["layer"] + took["empty"], "goal 1.5")
    show("`create`, unchanged", took["same"], "An empty container", took["empty"], "target 0.2, goal 0.05")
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
    peers.recipe(work)
    peers.fastmcp(work)
    took = medians(
        11,
        node=partial(first_result, "aiwg-mcp/bench-node:1.0.0", "bench-node"),
        recipe=partial(first_result, peers.RECIPE, "add"),
        python=partial(first_result, "aiwg-mcp/bench-python:1.0.0", "bench-python"),
        fastmcp=partial(first_result, peers.FASTMCP, "add"),
        empty=peers.first_line,
    )
    show("First result, Node", took["node"], "The recipe's image", took["recipe"], "target 0.87")
    show("First result, Node", took["node"], "An empty container's first line", took["empty"], "goal 1.25")
    show("First result, Python", took["python"], "FastMCP", took["fastmcp"], "target 0.333")
    show("First result, Python", took["python"], "An empty container's first line", took["empty"], "goal 1.5")
    project.remove_images()
    run("docker", "rmi", peers.RECIPE)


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

    took = medians(5, smith=partial(launch, "smith", 1004), proxy=partial(launch, "proxy", 1))
    show(
        "Launch to 1,000 tools listed",
        took["smith"],
        "FastMCP's proxy, one tool",
        took["proxy"],
        "target 0.05, goal 0.01",
    )
    show("Resident memory then", memory["smith"], "FastMCP's proxy", memory["proxy"], "target 0.333, goal 0.1", "MiB")

    with project.serve("--all") as through, Server("docker", "run", "-i", "--rm", image).greet() as direct:
        calls = {"through": through, "direct": direct}
        took = medians(
            3000, **{name: partial(timed, partial(server.add, "bench-add")) for name, server in calls.items()}
        )
    show("Warm call", took["through"], "A direct call", took["direct"], "target 2, goal 1.2")
    project.remove_images()


def search(work: Path) -> None:
    project, rounds = Project(work / "search"), itertools.count()
    paths = {
        f"/{verb}/{kind}/{noun}": {"post": {"summary": f"{verb} the {kind} {noun} of an account"}}
        for verb, kind, noun in itertools.product(VERBS, ADJECTIVES, NOUNS)
    }
    (work / "api.json").write_text(json.dumps({"openapi": "3.0.0", "paths": paths}))
    project.smith("import", "openapi", f"{work}/api.json", "--name", "bench-many", "--base-url", "http://localhost:1")
    project.smith("create", "bench-many")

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
        "target 0.2",
    )
    show("The same from a shell", took["shell"], "An empty container", took["empty"])
    show("The first, which indexes them", first, "An empty container", took["empty"])
    project.remove_images()


def scale(work: Path) -> None:
    projects = {str(count): Project(work / f"scale-{count}").fill(count) for count in (100, 1000, 10000)}
    actions = {
        "`list`": lambda project: project.smith("list"),
        "`search`": lambda project: project.smith("search", "add two numbers"),
        "`create`, unchanged": lambda project: project.smith("create", "bench-add"),
        "`create`, new": lambda project: project.create(),
    }
    for measure, action in actions.items():
        took = medians(31, **{count: partial(timed, partial(action, project)) for count, project in projects.items()})
        show(f"{measure}, 1,000 tools", took["1000"], "100 tools", took["100"], "target 10, goal 2")
        show(f"{measure}, 10,000 tools", took["10000"], "1,000 tools", took["1000"], "target 10")
    for project in projects.values():
        project.remove_images()


def main() -> None:
    groups = {group.__name__: group for group in (create, start, gateway, search, scale)}
    if unknown := set(sys.argv[1:]) - set(groups):
        raise SystemExit(f"error: no group {unknown.pop()}\nhint: use {', '.join(groups)}")
    print("| Measure | Compared with | smith | Other | Ratio | At most |\n|---|---|--:|--:|--:|---|", flush=True)
    with tempfile.TemporaryDirectory() as work:
        os.environ |= {"XDG_STATE_HOME": f"{work}/state", "FASTMCP_CHECK_FOR_UPDATES": "off"}
        for name in sys.argv[1:] or groups:
            groups[name](Path(work))


main()
