name: pdf-text
version: "1.0.0"
description: Extracts the text of a PDF file, page by page
annotations: { readOnlyHint: true }

inputs:
  - { name: path, type: string, required: true, description: A PDF file in the project }
  - { name: first_page, type: integer, minimum: 1, default: 1 }
  - { name: last_page, type: integer, minimum: 1, description: "Inclusive. Default: the end" }
  - { name: password, type: string, description: For an encrypted file }
outputs:
  - { name: page_count, type: integer, description: Of the whole file }
  - { name: pages, type: array, description: "`page` and `text` for each page in the range" }
  - { name: notes, type: array, description: What could not be read }

handler:
  python: { file: extract.py }

docker:
  dependencies: ["pypdf>=6,<7", "cryptography>=44"]
permissions:
  mounts: [{ source: ., target: /workspace, write: false }]

tests:
  - name: reads every page, and points out one with no text
    files: &files
      report.pdf: { file: report.pdf }
      notes.txt: plain text
    input: { path: report.pdf }
    expect: { page_count: 3, pages: [{ text: First page }, { text: Second page }, { text: "" }] }
    expect_contains: OCR
  - name: reads a range
    files: *files
    input: { path: report.pdf, first_page: 2, last_page: 2 }
    expect: { pages: [{ page: 2, text: Second page }] }
  - name: reports a range outside the file
    files: *files
    input: { path: report.pdf, first_page: 9 }
    expect_error: has 3 pages
  - name: reports a file that is no PDF
    files: *files
    input: { path: notes.txt }
    expect_error: not a readable PDF

tags: [pdf, text, extract]
capabilities:
  - extract, copy or pull the text and contents from a PDF file
  - read a range of pages of a PDF document, paper, invoice, manual or report
  - convert a PDF to plain text
  - count the pages of a PDF
