import re
from pathlib import Path


def names_in(folder: str, pattern: str) -> set[str]:
    texts = (path.read_text() for path in Path(folder).rglob(pattern))
    return {name for text in texts for name in re.findall(r"\bSMITH_[A-Z_]+\b", text)}


for name in sorted(names_in("src", "*.rs") - names_in("docs", "*.md")):
    print(name, "is not documented")
