"""Reads CSV as spreadsheets save it. Every cell stays text, and a doubt becomes a note or an error."""

import codecs
import csv
import io
import re
from collections import Counter
from pathlib import Path

DELIMITERS = ",;\t|"
# UTF-32's mark begins with UTF-16's, so it comes first.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

Row = list[str]

csv.field_size_limit(2**30)


def read_text(path: str, encoding: str | None, notes: list[str]) -> str:
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no file {path}. Give a path relative to the project.")
    data = Path(path).read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise ValueError(f"{path} is a workbook or an archive. Save it as CSV, or unpack it.")
    encoding = encoding or next((name for mark, name in MARKS.items() if data.startswith(mark)), None)
    if not encoding and b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding or re.search(b"[\x81\x8d\x8f\x90\x9d]", data):  # Bytes that cp1252 lacks.
            raise ValueError(f"Byte {error.start} of {path} is not {error.encoding}. Set `encoding`.") from None
    notes.append(f"{path} is not UTF-8 and was read as cp1252. If letters look wrong, set `encoding`.")
    return data.decode("cp1252")


def read_table(text: str, delimiter: str | None, skip_lines: int, notes: list[str]) -> tuple[Row, list[Row]]:
    """The header, and rows that are all as wide as it."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        delimiter, skip_lines = delimiter or hint[1], max(skip_lines, 1)
    lines = ["\n"] * min(skip_lines, len(lines)) + lines[skip_lines:]  # Blanked, so that line numbers hold.
    rows = split(lines, delimiter or find_delimiter(lines))
    if not rows:
        raise ValueError("The CSV is empty. It needs at least a header.")

    header = rows.pop(min(rows))
    for line, row in rows.items():
        if any(cell.strip() for cell in row[len(header) :]):
            raise ValueError(
                f"Line {line} has {len(row)} fields and the header has {len(header)}. "
                "Quote fields that hold the delimiter, set `delimiter`, or pass over a title with `skip_lines`."
            )
    while not header[-1].strip() and not any("".join(row[len(header) - 1 :]).strip() for row in rows.values()):
        header.pop()
    if short := [line for line, row in rows.items() if len(row) < len(header)]:
        notes.append(f"{len(short)} rows, first on line {short[0]}, are too short and were filled with empty cells.")
    return name_columns(header, notes), [(row + [""] * len(header))[: len(header)] for row in rows.values()]


def split(lines: list[str], delimiter: str, strict: bool = True) -> dict[int, Row]:
    """The rows that are not blank, by line number."""
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
    try:
        return {reader.line_num: row for row in reader if any(cell.strip() for cell in row)}  # noqa: B035
    except csv.Error as error:
        raise ValueError(f"Line {reader.line_num}: {error}. Close each quote, and double one inside a field.") from None


def find_delimiter(lines: list[str]) -> str:
    """The one that splits the header, and the most rows to the same width."""
    fits: dict[str, int] = {}
    seen_below: Counter[str] = Counter()
    for delimiter in DELIMITERS:
        widths = [len(row) for row in split(lines[:200], delimiter, strict=False).values()]
        if widths and widths[0] > 1:
            fits[delimiter] = widths.count(widths[0])
        elif sum(width > 1 for width in widths) * 2 >= len(widths):
            seen_below[delimiter] = sum(widths)
    best = [delimiter for delimiter, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise ValueError(f"The CSV splits as well on {best[0]!r} as on {best[1]!r}. Set `delimiter`.")
    # With a title on top, splitting the rows below it leads to the error that names `skip_lines`.
    return best[0] if best else max(seen_below, key=seen_below.__getitem__, default=",")


def name_columns(header: Row, notes: list[str]) -> Row:
    names: Row = []
    for position, cell in enumerate(header, 1):
        name = cell.strip() or f"column_{position}"
        while name.lower() in map(str.lower, names):
            name += f"_{position}"
        if name != cell.strip():
            notes.append(f"Column {position} has an empty or repeated name, and is called {name}. Is this the header?")
        names.append(name)
    if numbers := [name for name in names if re.fullmatch(r"-?[\d.,]+", name)]:
        notes.append(f"The first row was taken for the header, though it holds the number {numbers[0]}.")
    return names
