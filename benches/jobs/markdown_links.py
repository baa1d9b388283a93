import re
from pathlib import Path

broken = 0
for page in sorted(Path("docs").rglob("*.md")):
    for number, line in enumerate(page.read_text().splitlines(), 1):
        for target in re.findall(r"\]\(([^)#\s]+)", line):
            if "://" not in target and not (page.parent / target).exists():
                broken += 1
                print(f"{page}:{number}: {target}")
print(broken, "broken links")
