from pathlib import Path

files = [path for path in Path(".").rglob("*") if path.is_file() and not path.parts[0].startswith(".")]
files.sort(key=lambda path: (-path.stat().st_size, path))
for path in files[:10]:
    print(f"{path.stat().st_size / 1024:8.1f} KiB  {path}")
