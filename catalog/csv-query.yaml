name: csv-query
version: "1.0.0"
description: Runs SQL over CSV files. Each is a table named after its file, so data/my-sales.csv is my_sales
annotations: { readOnlyHint: true }

inputs:
  - { name: paths, type: array, items: { type: string }, minItems: 1, required: true, description: CSV files in the project }
  - { name: sql, type: string, required: true, description: One SELECT in SQLite's dialect. An empty cell is NULL }
  - { name: max_rows, type: integer, minimum: 1, maximum: 10000, default: 200 }
  - { name: delimiter, type: string, minLength: 1, maxLength: 1, description: "Of the CSV input. Default: detected" }
  - { name: encoding, type: string, description: "Such as cp1251. Default: detected" }
  - { name: skip_lines, type: integer, minimum: 0, default: 0, description: Lines above the CSV header }
outputs:
  - { name: columns, type: array }
  - { name: rows, type: array, description: "Lists of values, in the order of the columns" }
  - { name: truncated, type: boolean, description: Whether there were more than max_rows }
  - { name: notes, type: array, description: Doubts about the files that may change the answer }

handler:
  python: { file: query.py }
include: [csv_reader.py]

permissions:
  mounts: [{ source: ., target: /workspace, write: false }]

tests:
  - name: joins files, adds numbers and keeps leading zeros
    files: &files
      orders.csv: "zip,total\n01067,9.5\n01067,10\n80331,4\n"
      towns.tsv: "zip\ttown\r\n01067\tDresden\r\n"
      prices.csv: "item;price\ntea;1,50\nTotal;1,50\n"
    input:
      paths: [orders.csv, towns.tsv]
      sql: SELECT zip, town, sum(total) FROM orders JOIN towns USING (zip) GROUP BY zip
    expect: { rows: [["01067", Dresden, 19.5]], notes: [] }
  - name: caps the rows
    files: *files
    input: { paths: [orders.csv], sql: SELECT total FROM orders ORDER BY total, max_rows: 1 }
    expect: { rows: [[4]], truncated: true }
  - name: points out a decimal comma and a row of totals
    files: *files
    input: { paths: [prices.csv], sql: SELECT price FROM prices }
    expect_contains: ["prices.price is text because of '1,50'", "says 'Total'"]
  - name: lists the tables when a query fails
    files: *files
    input: { paths: [orders.csv], sql: SELECT cost FROM orders }
    expect_error: '"orders" ("zip" TEXT, "total" REAL)'

tags: [csv, tsv, sql, query, spreadsheet]
capabilities:
  - run SQL queries over CSV files as if they were database tables, with SELECT, WHERE and GROUP BY
  - join two CSV or TSV files on a column
  - filter, sort, group and sum the rows of a spreadsheet export
  - compute totals, averages, counts and statistics from tabular data
  - find duplicate, distinct, missing or matching rows and values in a CSV
  - treat CSV files as tables
  - analyze a CSV or delimited file to find the top, highest or largest rows
