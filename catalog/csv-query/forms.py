"""What a cell says about its column. A million cells have only a few forms."""

from typing import Literal, NamedTuple

from babel import Locale

# Whose month names and currency signs are known. Croatian is not, since its October is November in Polish.
LANGUAGES = "en cs da de el es fi fr hu id it nb nl pl pt ro ru sv tr uk"
LOCALES = [Locale(language) for language in LANGUAGES.split()]


class Form(NamedTuple):
    kind: Literal["number", "date", "unclear date", "code", "word", "missing", "empty"]
    # The decimal marks or date orders that the cell can be read with, if it depends on one.
    conventions: frozenset[str] = frozenset()
    # Whether they give different values.
    is_ambiguous: bool = False
    # Cells of different units cannot be compared: dollars and euros, or times with a zone and without.
    unit: str = ""
    # Whether SQLite understands the cell as it is typed.
    is_plain: bool = False
    style: str = ""


CODE = Form("code")
WORD = Form("word")
TOTAL_LABEL = Form("word", style="total")
MISSING = Form("missing")
EMPTY = Form("empty")
UNCLEAR_DATE = Form("unclear date")
