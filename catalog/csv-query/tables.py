"""Makes a CSV file a table. Its rows wait as text in a database of their own until every cell has been seen."""

import re
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from columns import Column, read_columns
from csv_header import Record, Row, filled
from csv_reader import name_columns, pad, read_lines, read_table
from footer import MOST_ROWS, find_footer
from forms import TOTAL_LABEL
from survey import Json, Survey

BATCH_CELLS = 100_000


@dataclass
class Table:
    name: str
    columns: list[Column]
    totals: dict[str, str]  # By column, a warning of a row that may add up others and is still in the table.
    footer_labels: set[str]

    def __str__(self) -> str:
        return f"{quote(self.name)} ({', '.join(f'{quote(column.name)} {column.type}' for column in self.columns)})"


def load(database: sqlite3.Connection, path: str, args: Json, notes: list[str]) -> Table:
    name = re.sub(r"\W", "_", Path(path).stem)
    with closing(sqlite3.connect(":memory:")) as typed:
        header = read_file(typed, path, args, notes)
        footer_labels = set() if "footer_rows" in args else drop_footer(typed, name, notes)
        surveys = survey_columns(typed, header, args, notes)
        totals = {} if "footer_rows" in args else find_totals(name, surveys)
        notes += totals.values()
        table = Table(name, read_columns(name, surveys, args, notes), totals, footer_labels)
        try:
            database.execute(f"CREATE TABLE {table}")
        except sqlite3.OperationalError as error:
            raise ValueError(f"{path} cannot be a table: {error}. Rename the file.") from None
        insert = f"INSERT INTO {quote(name)} VALUES ({', '.join('?' * len(table.columns))})"
        for _, *batch in batches(typed):
            database.executemany(insert, zip(*map(convert, table.columns, batch), strict=True))
    return table


def read_file(typed: sqlite3.Connection, path: str, args: Json, notes: list[str]) -> Row:
    """Fills the table `typed`, whose rowids are line numbers, and returns the header."""
    lines = read_lines(path, args.get("encoding"), notes)
    try:
        header, records = read_table(lines, args.get("delimiter"), args.get("skip_lines"), notes)
        records = pad(data_rows(records, header, args.get("footer_rows", 0), notes), len(header), notes)
        cells = ", ".join(f"c{position}" for position in range(len(header)))
        typed.execute(f"CREATE TABLE typed ({cells})")
        insert = f"INSERT INTO typed (rowid, {cells}) VALUES (?{', ?' * len(header)})"
        typed.executemany(insert, ((line, *row) for line, row in records))
    except (ValueError, sqlite3.OperationalError) as error:
        raise ValueError(str(error) if str(error).startswith(path) else f"{path}: {error}") from None
    return header


def data_rows(records: Iterator[Record], header: Row, footer_rows: int, notes: list[str]) -> Iterator[Record]:
    held: deque[Record] = deque()
    repeats = 0
    for record in records:
        if record[1] == header and len(header) > 1:
            repeats += 1
            continue
        held.append(record)
        if len(held) > footer_rows:
            yield held.popleft()
    if repeats:
        notes.append(f"{repeats} rows repeat the header, and were left out.")


def drop_footer(typed: sqlite3.Connection, name: str, notes: list[str]) -> set[str]:
    """Deletes the rows below the data, and returns their labels."""
    last = typed.execute("SELECT rowid, * FROM typed ORDER BY rowid DESC LIMIT ?", [MOST_ROWS])
    tail = [(line, row) for line, *row in last][::-1]
    if footer := find_footer(
        tail, lambda position: (cell for (cell,) in typed.execute(f"SELECT c{position} FROM typed"))
    ):
        line, row = footer[0]
        typed.execute("DELETE FROM typed WHERE rowid >= ?", [line])
        notes.append(
            f"{name}: the rows from {filled(row)[0][:80]!r} on line {line} were left out as totals or remarks. "
            "If they are data, set `footer_rows` to 0."
        )
    return {filled(row)[0] for _, row in footer}


def survey_columns(typed: sqlite3.Connection, header: Row, args: Json, notes: list[str]) -> dict[str, Survey]:
    surveys = [Survey(args) for _ in header]
    for lines, *batch in batches(typed):
        for survey, cells in zip(surveys, batch, strict=True):
            survey.add(lines, cells)
    names = name_columns(header, [bool(survey.counts.keys() - {"empty"}) for survey in surveys], notes)
    return dict(zip(names, surveys, strict=False))


def find_totals(name: str, surveys: dict[str, Survey]) -> dict[str, str]:
    return {
        column: f"{name}.{column} says {example}, so that row may add up others. Leave it out with WHERE, "
        "or set `footer_rows` to the number of rows below the data, which may be 0."
        for column, survey in surveys.items()
        if (example := survey.example(TOTAL_LABEL.__eq__))
    }


def batches(typed: sqlite3.Connection) -> Iterator[list[tuple[Any, ...]]]:
    """The line numbers and then each column, for some rows at a time."""
    cursor = typed.execute("SELECT rowid, * FROM typed")
    while rows := cursor.fetchmany(BATCH_CELLS // len(cursor.description)):
        yield list(zip(*rows, strict=True))


def convert(column: Column, cells: tuple[str, ...]) -> Iterator[object]:
    values = {cell: column.read(cell) for cell in set(cells)}
    return map(values.__getitem__, cells)


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
