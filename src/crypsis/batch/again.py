"""Predicting the photos of an output folder again, wherever they lie, with another model or effort."""

from collections.abc import Callable
from pathlib import Path

from crypsis.batch.run import predict
from crypsis.common.errors import CrypsisError
from crypsis.common.progress import watching
from crypsis.models.search_rules import Effort
from crypsis.results.records import Whereabouts
from crypsis.results.store import Store
from crypsis.results.survey import Input


def predict_again(folder: Path, model: str, effort: Effort, report: Callable[[str, float], None], device: str) -> str:
    """Replaces the results of the photos that are at hand, under the folder's options. Returns a summary in words."""
    store = Store.open(folder)
    sources = [entry.source for entry in store.sorted_entries()]
    at_hand = [one for one in sources if one.whereabouts is not Whereabouts.REPLACED and Path(one.file).is_file()]
    if not at_hand:
        raise CrypsisError("none of the photos is at its path")
    settings, method = store.settings, store.settings.method
    with watching(report):
        summary = predict(
            [Input(source.path, source.file, source.name) for source in at_hand],
            folder,
            model=model,
            effort=effort,
            save=settings.save,
            stride=method.stride,
            camera=method.camera,
            device=device,
            max_megapixels=settings.max_megapixels,
            overwrite=True,
        ).summary
    assert summary
    counts = f"{summary.with_objects:,} with objects, {summary.empty:,} empty, {len(summary.errors):,} failed."
    away = len(sources) - len(at_hand)
    return counts + (f" {away:,} are away, and keep their earlier results." if away else "")
