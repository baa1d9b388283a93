"""Converts between CSV, JSON, YAML and TOML by way of plain Python values."""

import csv
import io
import json
from datetime import date, time
from pathlib import Path
from typing import Any

import tomli_w
import tomllib
from csv_reader import name_columns, pad, read_lines, read_table
from ruamel.yaml import YAML, YAMLError

Json = dict[str, Any]

SUFFIXES = {".csv": "csv", ".tsv": "csv", ".json": "json", ".yaml": "yaml", ".yml": "yaml", ".toml": "toml"}


def handle(args: Json) -> Json:
    if ("text" in args) == ("path" in args):
        raise ValueError("Give either `text` or `path`.")
    source = args.get("from") or SUFFIXES.get(Path(args.get("path", "")).suffix.lower())
    if not source:
        raise ValueError("The input's format is unknown. Set `from` to csv, json, yaml or toml.")

    notes: list[str] = []
    text = args["text"] if "text" in args else "".join(read_lines(args["path"], args.get("encoding"), notes))
    data = from_csv(text, args, notes) if source == "csv" else parse(text.removeprefix("\ufeff"), source, notes)
    write = {"csv": to_csv, "json": to_json, "yaml": to_yaml, "toml": to_toml}[args["to"]]
    return {"text": write(data, notes), "notes": notes}


def from_csv(text: str, args: Json, notes: list[str]) -> list[dict[str, str]]:
    header, records = read_table(io.StringIO(text, newline=""), args.get("delimiter"), args.get("skip_lines"), notes)
    rows = [row for _, row in pad(records, len(header), notes)]
    names = name_columns(header, [any(row[index].strip() for row in rows) for index in range(len(header))], notes)
    return [dict(zip(names, row, strict=False)) for row in rows]


def parse(text: str, source: str, notes: list[str]) -> Any:
    try:
        if source != "yaml":
            return json.loads(text) if source == "json" else tomllib.loads(text)
        # YAML 1.2, where `NO` and `22:30` are text.
        documents = list(YAML(typ="safe", pure=True).load_all(text))
    except (ValueError, YAMLError) as error:
        raise ValueError(f"The input is not valid {source.upper()}: {error}. Correct it, or set `from`.") from None
    if len(documents) == 1:
        return documents[0]
    notes.append(f"The input's {len(documents)} YAML documents became one list.")
    return documents


def to_json(data: Any, notes: list[str]) -> str:
    try:
        return json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False, default=to_cell) + "\n"
    except (TypeError, ValueError) as error:
        raise ValueError(f"JSON cannot hold this ({error}). Quote it in the input.") from None


def to_yaml(data: Any, notes: list[str]) -> str:
    yaml, out = YAML(typ="safe", pure=True), io.StringIO()
    yaml.version = (1, 1)  # Quotes `NO` and `on`, which older readers take for booleans.
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.add_representer(time, lambda writer, value: writer.represent_str(value.isoformat()))
    yaml.representer.add_representer(str, represent_text)
    yaml.dump(data, out)
    return out.getvalue().removeprefix("%YAML 1.1\n---").lstrip()


def represent_text(writer: Any, text: str) -> Any:
    """Quotes `089` and the like, which only newer readers take for numbers."""
    return writer.represent_scalar("tag:yaml.org,2002:str", text, style="'" if text[:1].isdigit() else None)


def to_toml(data: Any, notes: list[str]) -> str:
    if not isinstance(data, dict):
        notes.append("TOML needs a table at the top, so the data is under `rows`.")
        data = {"rows": data}
    try:
        return str(tomli_w.dumps(data))
    except TypeError as error:
        raise ValueError(f"TOML has no null and only text keys ({error}). Remove them, or choose YAML.") from None


def to_csv(data: Any, notes: list[str]) -> str:
    if isinstance(data, dict) and len(data) == 1:
        [(key, inner)] = data.items()
        if is_records(inner):
            notes.append(f"The rows are those under `{key}`.")
            data = inner
    rows = [data] if isinstance(data, dict) else data
    if not is_records(rows):
        raise ValueError("CSV needs a list of objects, one for each row. Reshape the data first.")
    if any(isinstance(value, dict | list) for row in rows for value in row.values()):
        notes.append("Nested values were written as JSON in their cells.")

    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: to_cell(value) for key, value in row.items()} for row in rows)
    return out.getvalue()


def is_records(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(row, dict) for row in data)


def to_cell(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=to_cell)
    return "" if value is None else str(value)
