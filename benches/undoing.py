"""What keeping the undo adds to a call, beside `git status`."""

import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import Server, medians, run, show, timed
from project import Project

FILES_PER_FOLDER = 20
RULES = "node_modules/\ndist/\ncoverage/\n*.log\n*.tmp\n*.py[cod]\n.cache/\n/build\n**/generated/*.js\n"
CODEMOD = """
const fs = await import('node:fs');
for (let n = 0; n < 30; n++) fs.appendFileSync(`/workspace/src/0/${n}/file0.js`, `// ${Math.random()}\\n`);
return 'done';
"""
BODIES = {"edits": CODEMOD, "idles": "return 'done';"}


def filled(root: Path, count: int, rules: str) -> Project:
    """A repository with `count` files of a kilobyte, in which git tracks all that `rules` leave."""
    project = Project(root)
    for number in range(count):
        folder, file = divmod(number, FILES_PER_FOLDER)
        path = root / f"src/{folder // 50}/{folder % 50}/file{file}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"export const value{line} = {number * line:12};\n" for line in range(28)))
    (root / ".gitignore").write_text(rules)
    git = partial(run, "git", "-C", root, "-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0")
    git("init", "-q")
    mounts = [{"source": ".", "target": "/workspace", "write": True}]
    for name, body in BODIES.items():
        project.create_from(f"bench-{name}", body, permissions={"mounts": mounts})
    git("add", "-A")
    git("commit", "-qm", "all")
    return project


def at_rest(action: Callable[[], object]) -> Callable[[], float]:
    """smith searches a writable mount after it has answered, which must not slow the next contender."""

    def measure() -> float:
        time.sleep(0.5)
        return timed(action)

    return measure


def first_copy(server: Server) -> float:
    """In a container that runs already."""
    server.text_of("bench-idles")
    for store in Path(os.environ["XDG_STATE_HOME"]).glob("smith/projects/*/undo"):
        shutil.rmtree(store)
    return at_rest(partial(server.text_of, "bench-idles"))()


def undo(work: Path) -> None:
    for count in (10_000, 100_000):
        kept = filled(work / f"undo-{count}", count, RULES)
        # The undo cannot be turned off. The twin has the same files, and git ignores them.
        twin = filled(work / f"undo-{count}-twin", count, RULES + "src/\n")
        run("sync")
        with kept.serve() as ours, twin.serve() as bare:
            bare_first = first_copy(bare)
            first = first_copy(ours) - bare_first
            status = at_rest(partial(run, "git", "-C", kept.root, "status"))
            for name, what in (("idles", "changes nothing"), ("edits", "edits 30")):
                calls = [at_rest(partial(server.text_of, f"bench-{name}")) for server in (ours, bare)]
                took = medians(21, ours=calls[0], bare=calls[1], status=status)
                measure = f"The undo's part of a call that {what}, {count:,} files"
                show(measure, took["ours"] - took["bare"], "Two `git status`", 2 * took["status"])
        show(f"The first copy of {count:,} files", first, "Two `git status`", 2 * took["status"])
        undoing = timed(partial(kept.smith, "undo"))
        show(f"`undo` of 30 among {count:,} files", undoing, "Two `git status`", 2 * took["status"])
        kept.remove_images()
        twin.remove_images()
