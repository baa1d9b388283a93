"""How well `smith search` does on a labelled set that others wrote: SMITH=PROGRAM python3 benches/retrieval.py FOLDER

FOLDER has tools.json, a list of names with descriptions, and queries.tsv, with a request and its tool on each line.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

from harness import Server


def spec_name(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "-", name).lower()))


def measure(folder: Path, project: Path) -> None:
    tools = [{**tool, "name": spec_name(tool["name"])} for tool in json.loads((folder / "tools.json").read_text())]
    catalog = project / ".aiwg/smiths/mcpsmith/catalog.yaml"
    catalog.parent.mkdir(parents=True)
    catalog.write_text(json.dumps({"tools": tools}, ensure_ascii=False))
    requests = [line.rsplit("\t", 1) for line in (folder / "queries.tsv").read_text().splitlines()]
    counts = dict.fromkeys(["first", "among three", "likely", "confident", "wrong"], 0)
    with Server(os.environ["SMITH"], "--project", project, "serve").greet() as server:
        for query, answer in requests:
            found = server.ask("tools/call", name="smith_find", arguments={"query": query})["structuredContent"]
            is_right = [hit["name"] == spec_name(answer) for hit in found["tools"]]
            counts["first"] += any(is_right[:1])
            counts["among three"] += any(is_right[:3])
            counts["likely"] += any(is_right[:1]) and "likely" in found["tools"][0]
            counts["confident" if any(is_right[:1]) else "wrong"] += any(hit["confident"] for hit in found["tools"])
    rates = ", ".join(f"{name} {count / len(requests):.1%}" for name, count in counts.items())
    print(f"{len(requests)} requests, ranked by {found['ranked_by']}: {rates}")


with tempfile.TemporaryDirectory() as work:
    os.environ["XDG_STATE_HOME"] = f"{work}/state"
    measure(Path(sys.argv[1]), Path(work))
