"""Loads CSV files into SQLite in memory, and runs one query."""

import sqlite3
from contextlib import closing

from csv_reader import find_file
from guard import check
from survey import Json
from tables import Table, load

# What the spec's limits of memory and time leave room for.
MOST_MIB = 128


def handle(args: Json) -> Json:
    if sum(find_file(path).stat().st_size for path in args["paths"]) > MOST_MIB * 2**20:
        raise ValueError(f"The files hold more than {MOST_MIB} MiB together. Query fewer, or split them.")
    notes: list[str] = []
    with closing(sqlite3.connect(":memory:")) as database:
        tables = [load(database, path, args, notes) for path in args["paths"]]
        check_types(args.get("types", {}), tables)
        database.execute("PRAGMA query_only = ON")
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        try:
            cursor = database.execute(args["sql"])
            rows = cursor.fetchmany(args["max_rows"] + 1)
        except sqlite3.Error as error:
            raise ValueError(f"{error}. Send one SELECT over: {'; '.join(map(str, tables))}") from None
        check(args["sql"], tables)
        return {
            "columns": [column[0] for column in cursor.description or []],
            "rows": rows[: args["max_rows"]],
            "truncated": len(rows) > args["max_rows"],
            "notes": notes,
        }


def check_types(types: dict[str, str], tables: list[Table]) -> None:
    names = {
        f"{prefix}{column.name}".lower()
        for table in tables
        for column in table.columns
        for prefix in ("", f"{table.name}.")
    }
    if unknown := [name for name in types if name.lower() not in names]:
        raise ValueError(f"`types` names {unknown[0]!r}, which is no column of: {'; '.join(map(str, tables))}")
