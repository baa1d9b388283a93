"""A machine's very first tool, for which nothing has been pulled, built or cached."""

import json
import os
import statistics
import subprocess
import time
import uuid
from collections import defaultdict
from functools import partial
from pathlib import Path

import peers
from harness import medians, run, show, timed
from project import SMITH, new_spec


def first_tool(work: Path) -> None:
    if not os.environ.get("DOCKER_HOST", "").startswith(f"unix://{os.environ['ENGINE_DIR']}/"):
        print("| The first tool | Not run: it removes images, so it needs a private engine | | | |")
        return
    steps: dict[str, list[float]] = defaultdict(list)

    def by_smith() -> float:
        forget_images()
        return timed(partial(create_step_by_step, work / uuid.uuid4().hex, steps))

    def by_recipe() -> float:
        forget_images()
        return timed(partial(peers.recipe, work))

    took = medians(3, smith=by_smith, recipe=by_recipe)
    show("A machine's first tool", took["smith"], "The recipe's first", took["recipe"])
    for step, times in steps.items():
        show(f"Of that, “{step}”", statistics.median(times), "The whole", took["smith"])
    run("docker", "rmi", peers.RECIPE)


def create_step_by_step(home: Path, steps: dict[str, list[float]]) -> None:
    """Adds the time of each step that smith reports to `steps`."""
    home.mkdir()
    spec = home / "spec.yaml"
    spec.write_text(json.dumps(new_spec()))
    argv: list[str | Path] = [SMITH, "--project", home, "create", "--cold", spec]
    env = {**os.environ, "XDG_STATE_HOME": str(home / "state")}
    with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as smith:
        assert smith.stderr
        begun = [(line.strip(), time.perf_counter()) for line in smith.stderr]
    assert smith.returncode == 0, begun
    ends = [when for _, when in begun[1:]] + [time.perf_counter()]
    for (step, began), ended in zip(begun, ends, strict=True):
        steps[step].append(ended - began)


def forget_images() -> None:
    """Takes the base, and all that has been built on it, off the engine. The pull then comes from its mirror."""
    built = [f"--filter=reference={place}/*" for place in ("aiwg-mcp", "smith-bench", "smith-cache", "smith-cache/*")]
    names = run("docker", "images", "--format", "{{.Repository}}:{{.Tag}}", *built, f"--filter=reference={peers.NODE}")
    run("docker", "rmi", "--force", *names.split())
    run("docker", "image", "prune", "--force")
