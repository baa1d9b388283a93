"""The Python worker: runs one job at a time from descriptor 3.

It imports little, because every import here delays each tool's first result.
"""

from __future__ import annotations

import importlib.util
import itertools
import json
import os
import queue
import site
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from concurrent.futures import Future
    from typing import Any

    Json = dict[str, Any]

CHANNEL = 3
INFINITY = float("inf")
MAX_OVERFLOW_BYTES = 256 << 20
PIECE_CHARACTERS = 192 << 10
TOOL_DIR = os.environ.get("SMITH_TOOL_DIR", "/app/tool")

replies = os.fdopen(CHANNEL, "wb", closefd=False)
replying = threading.Lock()


def send(message: Json) -> None:
    line = to_json(message).encode() + b"\n"
    with replying:
        replies.write(line)
        replies.flush()


class ExactFloat(float):
    """Arithmetic sees the nearest float. Text and JSON see the digits as they were written."""

    digits: str

    def __repr__(self) -> str:
        return self.digits


class Encoded(str):
    """Text that is JSON already."""


def read_float(digits: str) -> float:
    if repr(float(digits)) == digits:
        return float(digits)
    number = ExactFloat(digits)
    number.digits = digits
    return number


def to_json(value: Any, path: str = "") -> str:
    """Unlike `json.dumps`, it keeps a number's digits, and names the field that it cannot write."""
    if isinstance(value, (ExactFloat, Encoded)):
        return str(value)
    if isinstance(value, float) and not -INFINITY < value < INFINITY:
        raise ValueError(f"{describe(json.dumps(value), path)}. Return None or a string there.")
    if value is None or isinstance(value, (str, int, float)):
        return json.dumps(value)
    if isinstance(value, dict):
        fields = ((key if isinstance(key, str) else to_json(key, path).strip('"'), item) for key, item in value.items())
        return "{" + ",".join(f"{json.dumps(name)}:{to_json(item, f'{path}.{name}')}" for name, item in fields) + "}"
    if isinstance(value, (list, tuple, set, frozenset)):
        return "[" + ",".join(to_json(item, f"{path}.{index}") for index, item in enumerate(value)) + "]"
    return to_json(to_plain(value, path), path)


def describe(found: str, path: str) -> str:
    return f"the result has {found}{path and f' in `{path[1:]}`'}, which JSON cannot hold"


def to_plain(value: Any, path: str) -> Any:
    """Covers the other types that handlers commonly return."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return encode(bytes(value))
    for method in ("isoformat", "tolist", "__fspath__"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if type(value).__name__ in ("Decimal", "UUID"):
        return str(value)
    raise TypeError(f"{describe(f'a {type(value).__name__}', path)}. Convert it to a dict, a list or a string.")


def encode(data: bytes | str) -> str:
    import binascii

    return data if isinstance(data, str) else binascii.b2a_base64(data, newline=False).decode()


class Block(dict):  # type: ignore[type-arg]
    """Content that `ctx` made, as opposed to a dict that merely looks like it."""

    @property
    def bytes(self) -> bytes:
        import binascii

        payload = self.get("resource", self)
        encoded = payload.get("data", payload.get("blob"))
        return str(payload.get("text", "")).encode() if encoded is None else binascii.a2b_base64(encoded)


class StructuredResult(dict):  # type: ignore[type-arg]
    """What has come from `ctx.call` beside such blocks."""


def returned_by(reply: Json) -> Any:
    """What `ctx.call` gives. Parts have the form in which a handler returns them: one alone, or several in a list."""
    value, parts = reply["value"], [Block(part) for part in reply["parts"]]
    if not parts:
        return value
    if value is not None:
        return [*parts, StructuredResult(value)]
    return parts[0] if len(parts) == 1 else parts


class Signal(threading.Event):
    """Set when the call is cancelled or out of time."""

    on_abort: Callable[[], object] | None = None

    @property
    def aborted(self) -> bool:
        return self.is_set()

    def abort(self) -> None:
        self.set()
        if self.on_abort:
            self.on_abort()


class ExactJson:
    """What `json.loads` and `json.dumps` do, without rounding a long fraction."""

    def parse(self, text: str | bytes) -> Any:
        return json.loads(text, parse_float=read_float)

    def stringify(self, value: Any) -> str:
        return to_json(value)


class Calls:
    """One job's calls to other tools, which wait for the supervisor's replies. Any thread may make one."""

    ids = itertools.count(1)

    def __init__(self) -> None:
        self.awaited: dict[int, Future[Any]] = {}
        self.has_ended = False
        self.lock = threading.Lock()

    def start(self, name: str, args: Json) -> Future[Any]:
        from concurrent.futures import Future

        request, future = to_json({"name": name, "arguments": args}), Future[object]()
        future.set_running_or_notify_cancel()
        with self.lock:
            if self.has_ended:
                raise InterruptedError("this ctx belongs to a call that has ended")
            call_id = next(self.ids)
            self.awaited[call_id] = future
        send({"call": {"id": call_id, "request": request}})
        return future

    def settle(self, reply: Json) -> None:
        with self.lock:
            future = self.awaited.pop(reply["id"], None)
        if future and "error" in reply:
            future.set_exception(RuntimeError(reply["error"]))
        elif future:
            future.set_result(returned_by(reply))

    def end(self) -> None:
        with self.lock:
            self.has_ended, left, self.awaited = True, self.awaited, {}
        for future in left.values():
            future.set_exception(InterruptedError("the call was cancelled"))


class Context:
    json = ExactJson()

    def __init__(self) -> None:
        self.signal = Signal()
        self.calls = Calls()

    def call(self, name: str, args: Json | None = None) -> Any:
        """In an async handler its result is awaited. In any other it waits itself."""
        future, asyncio = self.calls.start(name, {} if args is None else args), sys.modules.get("asyncio")
        if not asyncio or not asyncio._get_running_loop():
            return future.result()

        async def result() -> Any:
            return await asyncio.wrap_future(future)

        return result()

    def text(self, text: object) -> Block:
        return Block(type="text", text=str(text))

    def image(self, data: bytes, mime: str = "image/png") -> Block:
        return Block(type="image", data=encode(data), mimeType=mime)

    def audio(self, data: bytes, mime: str = "audio/wav") -> Block:
        return Block(type="audio", data=encode(data), mimeType=mime)

    def resource(self, uri: str, data: bytes | str, mime: str | None = None) -> Block:
        body = {"text": data} if isinstance(data, str) else {"blob": encode(data)}
        return Block(type="resource", resource={"uri": uri, **body, **({"mimeType": mime} if mime else {})})

    def progress(self, done: float, total: float | None = None) -> None:
        send({"progress": {"progress": done, **({} if total is None else {"total": total})}})

    def log(self, text: object) -> None:
        print(text, file=sys.stderr)


class Handlers:
    """The spec's modules. One that fails to load fails the calls that need it."""

    def __init__(self, manifest: Json) -> None:
        tools = (tool for tool in manifest["tools"] if tool["handler"]["kind"] == "python")
        self.handlers = {tool["listing"]["name"]: tool["handler"] for tool in tools}
        self.modules = {file: self.load(file) for file in {handler["file"] for handler in self.handlers.values()}}
        self.loop: Any = None

    @staticmethod
    def load(file: str) -> Any:
        path = f"{TOOL_DIR}/{file}"
        # Last on the path, so that a handler named like a library does not hide it.
        sys.path.append(os.path.dirname(path))
        try:
            spec = importlib.util.spec_from_file_location(f"handler_{len(sys.modules)}", path)
            if not spec or not spec.loader:
                raise ImportError(f"{file} is not a Python module")
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        except Exception as error:
            return error
        return module

    def call(self, tool: str, args: Json, ctx: Context) -> Any:
        handler = self.handlers[tool]
        module = self.modules[handler["file"]]
        if isinstance(module, Exception):
            raise module
        for name in handler["exports"]:
            if callable(function := getattr(module, name, None)):
                takes_context = getattr(getattr(function, "__code__", None), "co_argcount", 2) != 1
                value = function(args, ctx) if takes_context else function(args)
                return self.wait(value, ctx.signal) if hasattr(value, "__await__") else value
        raise LookupError(f"the handler of {tool} must define `def {handler['exports'][0]}(args, ctx)`")

    def wait(self, coroutine: Coroutine[Any, Any, Any], signal: Signal) -> Any:
        import asyncio

        # One loop for all calls, so that a stateful tool's connections stay usable.
        self.loop = self.loop or asyncio.new_event_loop()
        task = self.loop.create_task(coroutine)
        signal.on_abort = lambda: self.loop.call_soon_threadsafe(task.cancel)
        try:
            return self.loop.run_until_complete(task)
        except asyncio.CancelledError:
            raise InterruptedError("the call was cancelled") from None


def send_in_pieces(text: str) -> Json:
    """Encodes a piece at a time, since the text may take most of the tool's memory."""
    sent, is_cut = 0, False
    for start in range(0, len(text), PIECE_CHARACTERS):
        piece = text[start : start + PIECE_CHARACTERS].encode(errors="replace")
        fitting = piece[: MAX_OVERFLOW_BYTES - sent]
        send({"piece": encode(fitting)})
        sent += len(fitting)
        if is_cut := fitting != piece:
            break
    return {"sent": [{"bytes": sent}], "cut": is_cut}


def to_outcome(value: Any, limit: int, overflow_field: str | None) -> Json:
    """With `overflow_field`, smith takes a large result in pieces, and that field takes JSON which is no object."""
    if isinstance(value, str) and overflow_field and len(value) > limit:
        return send_in_pieces(value)
    if isinstance(value, str):
        # One character more than fits, so that the supervisor still sees that it must cut.
        return {"text": value[: limit + 1]}
    if not has_block(value):
        text = to_json(value)
        # `text` has only ASCII, with up to three bytes for each that the result will have.
        if overflow_field and len(text) > 3 * limit:
            return send_in_pieces(text if text.startswith("{") else f"{{{json.dumps(overflow_field)}:{text}}}")
        return {"json": Encoded(text)}
    return to_content(parts_of(value))


def has_block(value: Any) -> bool:
    return any(map(has_block, value)) if isinstance(value, (list, tuple)) else isinstance(value, Block)


def parts_of(value: Any) -> list[Any]:
    """A list of parts may hold another, as when it has the results of several calls."""
    if isinstance(value, (list, tuple)) and has_block(value):
        return [part for item in value for part in parts_of(item)]
    return [value]


def to_content(parts: list[Any]) -> Json:
    """A result has room for one structured result, so several become text as any other dict does."""
    structured = [part for part in parts if isinstance(part, StructuredResult)]
    if len(structured) != 1:
        return {"content": [to_block(part) for part in parts]}
    return {"content": [to_block(part) for part in parts if part is not structured[0]], "json": structured[0]}


def to_block(part: Any) -> Block:
    if isinstance(part, Block):
        return part
    return Block(type="text", text=part if isinstance(part, str) else to_json(part))


def print_trace(error: Exception) -> None:
    """Leaves out the frames that are ours."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)


def unreached_address(error: BaseException | None) -> str:
    """Python's error for a failed connection names no host, but the frame that has dialled it does."""
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        frames = error.__traceback__ if isinstance(error, OSError) else None
        while frames:
            address = frames.tb_frame.f_locals.get("address")
            if isinstance(address, tuple) and frames.tb_frame.f_code.co_name == "create_connection":
                return f" (connecting to {address[0]}:{address[1]})"
            frames = frames.tb_next
        error = error.__cause__ or error.__context__
    return ""


def read_jobs(jobs: queue.SimpleQueue[tuple[Json, Context]]) -> None:
    """Runs beside the handler, so that a cancellation reaches it while it works."""
    ctx = Context()
    for line in os.fdopen(CHANNEL, "rb", closefd=False):
        job = ctx.json.parse(line)
        if job.get("cancel"):
            ctx.signal.abort()
            ctx.calls.end()
        elif "reply" in job:
            ctx.calls.settle(job["reply"])
        else:
            ctx = Context()
            jobs.put((job, ctx))
    os._exit(0)


def main() -> None:
    os.set_inheritable(CHANNEL, False)
    sys.path.pop(0)
    # Python refuses integers of over 4300 digits to bound its time, which here the supervisor does.
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    site.addsitedir(os.environ.get("SMITH_PACKAGES", "/app") + "/python")
    with open(f"{TOOL_DIR}/manifest.json", encoding="utf-8") as file:
        manifest = json.load(file)

    jobs: queue.SimpleQueue[tuple[Json, Context]] = queue.SimpleQueue()
    threading.Thread(target=read_jobs, args=(jobs,), daemon=True).start()
    handlers = Handlers(manifest)
    while True:
        job, ctx = jobs.get()
        try:
            value = handlers.call(job["tool"], job["args"], ctx)
            send({"outcome": to_outcome(value, job["limit"], job.get("overflowField"))})
        except Exception as error:
            print_trace(error)
            send({"outcome": {"error": f"{type(error).__name__}: {error}{unreached_address(error)}"}})
        except SystemExit as stop:
            # A normal exit would wait for the handler's threads, and for ours.
            os._exit(stop.code if isinstance(stop.code, int) else 1)
        ctx.calls.end()


if __name__ == "__main__":
    main()
