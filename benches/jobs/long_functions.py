import ast
from pathlib import Path

found = []
for path in sorted(Path("catalog").rglob("*.py")):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.end_lineno:
            found.append((node.end_lineno - node.lineno + 1, f"{path}:{node.lineno} {node.name}"))
for length, place in sorted(found, reverse=True)[:5]:
    print(length, place)
