"""Loads CSV files into SQLite in memory, and runs one query."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from csv_reader import read_table, read_text

Json = dict[str, Any]

# Leading zeros and long runs of digits mark an identifier, which a number would damage.
NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][+-]\d{1,2})?", re.ASCII)
NUMBER_LIKE = re.compile(r"[-+−($€£\s]*\d[\d.,'’\s]*[-)%$€£\s]*")
MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?", re.IGNORECASE)
LOCAL_DATE = re.compile(r"\d{1,2}[./-]\d{1,2}[./-]\d{2,4}\b")


def handle(args: Json) -> Json:
    notes: list[str] = []
    with closing(sqlite3.connect(":memory:")) as database:
        tables = [load(database, path, args, notes) for path in args["paths"]]
        database.execute("PRAGMA query_only = ON")
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        try:
            cursor = database.execute(args["sql"])
            rows = cursor.fetchmany(args["max_rows"] + 1)
        except sqlite3.Error as error:
            raise ValueError(f"{error}. Send one SELECT over: {'; '.join(tables)}") from None
        return {
            "columns": [column[0] for column in cursor.description or []],
            "rows": rows[: args["max_rows"]],
            "truncated": len(rows) > args["max_rows"],
            "notes": notes,
        }


def load(database: sqlite3.Connection, path: str, args: Json, notes: list[str]) -> str:
    """Makes the file a table, and returns its definition."""
    name = re.sub(r"\W", "_", Path(path).stem)
    text = read_text(path, args.get("encoding"), notes)
    try:
        header, rows = read_table(text, args.get("delimiter"), args["skip_lines"], notes)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None

    if rows and (label := next(filter(TOTAL.fullmatch, map(str.strip, rows[-1])), None)):
        notes.append(f"The last row of {name} says {label!r}. If it adds up the others, leave it out with WHERE.")

    columns = []
    for index, column in enumerate(header):
        cells = [cell for row in rows if (cell := row[index].strip())]
        columns.append(f"{quote(column)} {column_type(f'{name}.{column}', cells, notes)}")
    table = f"{quote(name)} ({', '.join(columns)})"
    try:
        database.execute(f"CREATE TABLE {table}")
    except sqlite3.OperationalError as error:
        raise ValueError(f"{path} cannot be a table: {error}. Rename the file.") from None
    values = ([cell if cell.strip() else None for cell in row] for row in rows)
    database.executemany(f"INSERT INTO {quote(name)} VALUES ({', '.join('?' * len(header))})", values)
    return table


def column_type(column: str, cells: list[str], notes: list[str]) -> str:
    odd = [cell for cell in cells if not NUMBER.fullmatch(cell)]
    if not odd:
        dotted = [cell for cell in cells if "." in cell]
        if dotted and all(map(MAYBE_THOUSANDS.fullmatch, dotted)):
            notes.append(f"{column}: the dot in {dotted[0]} was read as a decimal point, not as marking thousands.")
        return "REAL" if dotted else "INTEGER"
    if LOCAL_DATE.match(odd[0]):
        notes.append(f"{column}: {odd[0]!r} is text, and does not sort as a date. Reorder it with substr().")
    elif not all(map(str.isdigit, odd)) and (len(odd) * 2 <= len(cells) or all(map(NUMBER_LIKE.fullmatch, odd))):
        notes.append(f"{column} is text because of {odd[0]!r}. Use replace() and CAST before you add or compare it.")
    return "TEXT"


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
