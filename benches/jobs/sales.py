import csv
from collections import Counter

totals: Counter[str] = Counter()
with open("sales.csv", newline="") as file:
    for row in csv.DictReader(file):
        totals[row["region"]] += int(row["amount"])
for region, total in sorted(totals.items()):
    print(region, total)
