"""A smith project in a scratch folder."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

from harness import Server, run

SMITH = os.environ["SMITH"]
HANDLERS = {
    "node": "export default ({ a, b }) => String(a + b); //",
    "python": "def handle(args, ctx): return str(args['a'] + args['b']) #",
}


def new_spec(name: str = "", language: str = "node", **more: Any) -> dict[str, Any]:
    """Of a tool that no cache has seen."""
    return {
        "name": name or f"bench-{uuid.uuid4().hex[:8]}",
        "description": "Adds two numbers",
        "inputs": [{"name": name, "type": "integer", "required": True} for name in "ab"],
        "handler": {language: f"{HANDLERS[language]} {uuid.uuid4()}"},
        "tests": [{"input": {"a": 2, "b": 3}, "expect_contains": "5"}],
        **more,
    }


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir()

    def smith(self, *args: str, stdin: str = "") -> str:
        return run(SMITH, "--project", self.root, *args, stdin=stdin)

    def serve(self, *args: str) -> Server:
        return Server(SMITH, "--project", self.root, "serve", *args).greet()

    def create(self, name: str = "", language: str = "node", **more: Any) -> None:
        self.smith("create", "-", "--cold", stdin=json.dumps(new_spec(name, language, **more)))

    def create_from(self, name: str, body: str, **more: Any) -> None:
        """Its test does not run `body`, which may take long or need the network."""
        handler = f"export default async ({{ test }}) => {{ if (test) return 'ready'; {body} }};"
        spec = {"name": name, "description": f"The benchmark's {name}", "handler": {"node": handler}, **more}
        spec |= {"inputs": [{"name": "test"}], "tests": [{"input": {"test": "yes"}, "expect_contains": "ready"}]}
        self.smith("create", "-", "--grant", "--cold", stdin=json.dumps(spec))

    def fill(self, count: int) -> "Project":
        """Builds one tool, and registers copies of it under other names, which share its image."""
        states = Path(os.environ["XDG_STATE_HOME"]) / "smith/projects"
        others = set(states.glob("*"))
        self.create("bench-add")
        (state,) = set(states.glob("*")) - others
        folder = self.root / ".aiwg/smiths/mcpsmith"
        spec = (folder / "tools/bench-add.yaml").read_text()
        head, entry = (folder / "catalog.yaml").read_text().split("tools:\n")
        entries = [entry]
        for name in (f"copy-{number:05}" for number in range(1, count)):
            (folder / f"tools/{name}.yaml").write_text(spec.replace("bench-add", name))
            entries.append(entry.replace("bench-add", name).replace("two numbers", f"two numbers for unit{name[5:]}"))
        (folder / "catalog.yaml").write_text(f"{head}tools:\n{''.join(entries)}")

        # A record that named another revision than its spec has would make the tool an edited one.
        record = (state / "tools/bench-add.json").read_text()
        revisions = {tool["name"]: tool["revision"] for tool in json.loads(self.smith("list", "--json"))["tools"]}
        for name, revision in revisions.items():
            copy = record.replace("bench-add", name).replace(revisions["bench-add"], revision)
            (state / f"tools/{name}.json").write_text(copy)
        return self

    def remove_images(self) -> None:
        (self.root / ".aiwg/smiths/mcpsmith/catalog.yaml").unlink(missing_ok=True)
        self.smith("prune")
