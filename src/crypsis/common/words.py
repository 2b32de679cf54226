"""Names as users give them."""

import unicodedata
from collections.abc import Iterable


def normal(name: str) -> str:
    """A name in one Unicode form, as macOS stores accents decomposed."""
    return unicodedata.normalize("NFC", name)


def words(names: str | Iterable[str]) -> list[str]:
    """The names in a list, or in a text with commas, without blanks."""
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names) if name.strip()]
