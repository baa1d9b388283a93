"""The text of a PDF, page by page."""

from pathlib import Path
from typing import Any

from pypdf import PdfReader
from pypdf.errors import PdfReadError


def handle(args: dict[str, Any]) -> dict[str, Any]:
    document = open_pdf(args["path"], args.get("password", ""))
    count = len(document.pages)
    first, last = args["first_page"], min(args.get("last_page", count), count)
    if first > last:
        raise ValueError(f"The range is empty. The file has {count} pages: keep first_page <= last_page <= {count}.")

    pages = [{"page": n, "text": document.pages[n - 1].extract_text().strip()} for n in range(first, last + 1)]
    empty = [page["page"] for page in pages if not page["text"]]
    notes = [f"No text on pages {empty}. They are blank, or scans that need OCR."] if empty else []
    return {"page_count": count, "pages": pages, "notes": notes}


def open_pdf(path: str, password: str) -> Any:
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no file {path}. Give a path relative to the project.")
    try:
        document = PdfReader(path)
    except PdfReadError as error:
        raise ValueError(f"{path} is not a readable PDF ({error}). Export or download it again.") from None
    if document.is_encrypted and not document.decrypt(password):
        raise PermissionError(f"{path} is encrypted. Give the right `password`.")
    return document
