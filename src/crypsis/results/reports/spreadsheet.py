"""`results.csv`: a row for every record."""

from crypsis.common.tables import write_csv
from crypsis.results.rows import COLUMNS, row
from crypsis.results.store import Store


def write(store: Store) -> list[str]:
    """Writes the table. Results of several cards may share a `path`; `whereabouts` and `mask` tell them apart."""
    write_csv(store.folder / "results.csv", COLUMNS, (list(row(record).values()) for record in store))
    return []
