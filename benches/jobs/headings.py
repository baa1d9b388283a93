import sys

in_code = False
with open(sys.argv[1]) as page:
    for line in page:
        if line.startswith("```"):
            in_code = not in_code
        elif line.startswith("#") and not in_code:
            level, _, title = line.strip().partition(" ")
            anchor = "".join(c for c in title.lower().replace(" ", "-") if c.isalnum() or c == "-")
            print(f"{'  ' * (len(level) - 1)}- [{title}](#{anchor})")
