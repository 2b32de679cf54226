"""Lists of names as users give them."""

from collections.abc import Iterable


def words(names: str | Iterable[str]) -> list[str]:
    """The names in a list, or in a text with commas, without blanks."""
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names) if name.strip()]
