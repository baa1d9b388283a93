"""Timing, and talking to a server on stdio."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def run(*argv: str | Path, stdin: str = "") -> str:
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{argv} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def medians(rounds: int, **contenders: Callable[[], float]) -> dict[str, float]:
    """Takes turns, so that a slow spell of the machine hits all alike. The first round only warms up."""
    samples = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds + 1)][1:]
    return {name: statistics.median(sample[name] for sample in samples) for name in contenders}


class Server:
    """A process that speaks JSON-RPC, from its launch on."""

    def __init__(self, *argv: str | Path) -> None:
        self.launched = time.perf_counter()
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self.process.stdin and self.process.stdout
        self.stdin, self.stdout, self.last_id = self.process.stdin, self.process.stdout, 0
        self.replies: dict[int | None, Any] = {}

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stdin.close()
        self.process.wait()

    def age(self) -> float:
        return time.perf_counter() - self.launched

    def send(self, **message: Any) -> None:
        self.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.stdin.flush()

    def begin(self, method: str, **params: Any) -> int:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        return self.last_id

    def ask(self, method: str, **params: Any) -> Any:
        request = self.begin(method, **params)
        while request not in self.replies:
            reply = json.loads(self.stdout.readline())
            self.replies[reply.get("id")] = reply
        return self.replies.pop(request)["result"]

    def greet(self) -> "Server":
        self.ask("initialize", **HELLO)
        self.send(method="notifications/initialized")
        return self

    def text_of(self, tool: str, /, **arguments: Any) -> str:
        return str(self.ask("tools/call", name=tool, arguments=arguments)["content"][0]["text"])

    def add(self, tool: str, through: str = "") -> None:
        numbers = {"a": 2, "b": 3}
        text = self.text_of(through, name=tool, arguments=numbers) if through else self.text_of(tool, **numbers)
        assert text == "5", text

    def resident_mib(self) -> float:
        return int(run("ps", "-o", "rss=", "-p", str(self.process.pid))) / 1024


def show(measure: str, ours: float, peer: str, theirs: float, unit: str = "ms") -> None:
    scale = 1000 if unit == "ms" else 1
    figures = " | ".join(f"{value * scale:,.{2 if value * scale < 10 else 0}f} {unit}" for value in (ours, theirs))
    print(f"| {measure} | {peer} | {figures} | {ours / theirs:.3g} |", flush=True)
