import re
from collections import Counter
from pathlib import Path

counts: Counter[str] = Counter()
for path in Path("src").rglob("*"):
    if path.is_file():
        for word in re.findall(r"\b(TODO|FIXME|XXX)\b", path.read_text(errors="replace")):
            counts[f"{path.parent} {word}"] += 1
for place, count in sorted(counts.items()):
    print(count, place)
print(sum(counts.values()), "in all")
