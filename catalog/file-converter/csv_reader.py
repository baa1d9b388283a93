"""Reads CSV as spreadsheets save it. Every cell stays text, and a doubt becomes a note or an error."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import chardet
from csv_header import VALUE, Record, Row, find_layout, split

# Given more code pages, any detector takes a short Western file for Cyrillic or Chinese.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
SAMPLE_LINES = 500


def find_file(path: str) -> Path:
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no file {path}. Give a path relative to the project.")
    return Path(path)


def read_lines(path: str, encoding: str | None, notes: list[str]) -> Iterator[str]:
    with open_text(path, encoding, notes) as text:
        try:
            yield from text
        except UnicodeError:
            raise ValueError(f"{path} is not {text.encoding}. Set `encoding`.") from None


def open_text(path: str, encoding: str | None, notes: list[str]) -> TextIO:
    data = find_file(path).read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise ValueError(f"{path} is a workbook or an archive. Save it as CSV, or unpack it.")
    if not encoding:
        guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, compat_names=False)
        if not (encoding := guess["encoding"]):
            raise ValueError(f"{path} does not look like text. If it is, set `encoding`.")
        if not encoding.startswith("utf") and not data.isascii():
            notes.append(f"{path} is not UTF-8 and was read as {encoding}. If letters look wrong, set `encoding`.")
    return open(path, encoding=encoding, newline="")


def read_table(
    lines: Iterator[str], delimiter: str | None, skip_lines: int | None, notes: list[str]
) -> tuple[Row, Iterator[Record]]:
    """The header as it is typed, and the rows below it."""
    first = next(lines, "").removeprefix("\ufeff")
    skipped = skip_lines or 0
    if hint := re.fullmatch(r'"?sep=(.)"?[,;\s]*', first, re.IGNORECASE):
        delimiter, skipped = delimiter or hint[1], max(skipped, 1)
    lines = islice(chain([first], lines), skipped, None)
    sample = list(islice(lines, SAMPLE_LINES))
    delimiter, above = find_layout(sample, delimiter, may_have_title=skip_lines is None)

    records = split(chain(sample[above:], lines), delimiter, skipped + above + 1)
    line, header = next(records, (0, []))
    if not header:
        raise ValueError("The CSV is empty. It needs at least a header.")
    if any(re.search(r"\w", text) for text in sample[:above]):
        notes.append(f"Line {line} was taken for the header, and those above were left out. If not, set `skip_lines`.")
    return header, records


def pad(records: Iterable[Record], width: int, notes: list[str]) -> Iterator[Record]:
    """Makes every row as wide as the header."""
    short = first_short = 0
    for line, row in records:
        if len(row) < width:
            short, first_short = short + 1, first_short or line
            row += [""] * (width - len(row))
        elif len(row) > width:
            if "".join(row[width:]).strip():
                raise ValueError(
                    f"Line {line} has {len(row)} fields and the header has {width}. "
                    "Quote fields that hold the delimiter, set `delimiter`, or pass over a title with `skip_lines`."
                )
            del row[width:]
        yield line, row
    if short:
        notes.append(f"{short} rows, first on line {first_short}, are too short and were filled with empty cells.")


def name_columns(header: Row, has_cells: list[bool], notes: list[str]) -> Row:
    """A distinct name for each column, but for the empty ones at the right."""
    width = max(position for position, cell in enumerate(header, 1) if cell.strip() or has_cells[position - 1])
    names: dict[str, str] = {}
    for position, cell in enumerate(header[:width], 1):
        name = cell.strip() or f"column_{position}"
        while name.lower() in names:
            name += f"_{position}"
        if name != cell.strip():
            notes.append(f"Column {position} has an empty or repeated name, and is called {name}. Is this the header?")
        names[name.lower()] = name
    if value := next(filter(VALUE.fullmatch, names.values()), None):
        notes.append(f"The first row was taken for the header, though it holds the value {value}.")
    return list(names.values())
