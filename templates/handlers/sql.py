"""`handler.sql`: one fixed query, which only reads. smith adds a last line that makes the tool's `handle`."""

import contextlib
import os
import pathlib
import re
import shutil
import sqlite3
import tempfile
import urllib.parse
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Json = dict[str, Any]


def handler_for(database: str, query: str, inputs: list[str]) -> Callable[[Json], Json]:
    def handle(given: Json) -> Json:
        # An input that is left out is NULL.
        args = {name: given.get(name) for name in inputs}
        if "SMITH_TEST_SQL" in os.environ:
            tables = sqlite3.connect(":memory:")
            tables.executescript(os.environ["SMITH_TEST_SQL"])
            return on_sqlite(tables, query, args)
        place = re.sub(r"\{\{env\.(\w+)\}\}", lambda found: os.environ.get(found[1], ""), database)
        if place.startswith(("postgresql:", "postgres:")):
            return on_postgres(urllib.parse.urlsplit(place), query, args)
        with tempfile.TemporaryDirectory() as scratch:
            return on_sqlite(open_sqlite(pathlib.Path(place).resolve(strict=True), scratch), query, args)

    return handle


def open_sqlite(path: pathlib.Path, scratch: str) -> sqlite3.Connection:
    # WAL mode needs two files beside the database, which SQLite cannot make in a read-only mount.
    has_log, has_index = (os.path.exists(f"{path}-{ending}") for ending in ("wal", "shm"))
    if has_log and not has_index:
        shutil.copyfile(f"{path}-wal", f"{scratch}/copy-wal")
        return sqlite3.connect(shutil.copyfile(path, f"{scratch}/copy"))
    with path.open("rb") as file:
        is_closed_wal = file.read(20)[18:] == b"\2\2" and not has_log
    return sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={int(is_closed_wal)}", uri=True)


def on_sqlite(database: sqlite3.Connection, query: str, args: Json) -> Json:
    with contextlib.closing(database):
        database.execute("PRAGMA query_only = ON")
        # By default SQLite takes a misspelt "name" for a string. Python can change that from 3.12 on.
        if setconfig := getattr(database, "setconfig", None):
            setconfig(getattr(sqlite3, "SQLITE_DBCONFIG_DQS_DML"), False)  # noqa: B009
        rows = database.execute(query, args)
        return as_result([column[0] for column in rows.description or []], rows)


def on_postgres(url: urllib.parse.SplitResult, query: str, args: Json) -> Json:
    try:
        from pg8000.native import Connection
    except ImportError:
        raise ConnectionError("list the database's host in `permissions.network`") from None
    import ssl

    mode = urllib.parse.parse_qs(url.query).get("sslmode", ["prefer"])[0]
    tls = {"disable": False, "require": True}.get(mode, ssl.create_default_context() if "verify" in mode else None)
    user, name = (urllib.parse.unquote(part or "") for part in (url.username, url.path[1:]))
    password = os.environ.get("PGPASSWORD")
    with Connection(user, url.hostname, name or None, url.port or 5432, password, ssl_context=tls) as database:
        database.run("START TRANSACTION READ ONLY")
        # A prepared statement cannot hold a second one, which could end the transaction.
        statement = database.prepare(query)
        rows = statement.run(**args)
        return as_result([column["name"] for column in statement.columns or []], rows or [])


def as_result(columns: list[str], rows: Iterable[Sequence[Any]]) -> Json:
    if twice := next((name for name in columns if columns.count(name) > 1), None):
        raise ValueError(f"the query has two columns named {twice}; rename one with AS")
    return {"rows": [dict(zip(columns, row, strict=True)) for row in rows]}
