import hashlib
from collections import defaultdict
from pathlib import Path

by_digest = defaultdict(list)
for path in sorted(Path("catalog").rglob("*")):
    if path.is_file():
        by_digest[hashlib.sha256(path.read_bytes()).hexdigest()].append(str(path))
for paths in by_digest.values():
    if len(paths) > 1:
        print(" = ".join(paths))
