from collections import defaultdict

import tomllib

with open("Cargo.lock", "rb") as lock:
    packages = tomllib.load(lock)["package"]
versions = defaultdict(list)
for package in packages:
    versions[package["name"]].append(package["version"])
for name, found in sorted(versions.items()):
    if len(found) > 1:
        print(name, ", ".join(found))
