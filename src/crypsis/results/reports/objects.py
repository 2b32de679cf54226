"""`objects.csv`: the size, shape and camouflage of every object."""

from collections.abc import Iterator

from crypsis.common.errors import name_some
from crypsis.evaluation.measures.camouflage import Camouflage
from crypsis.evaluation.measures.shape import measure_shape
from crypsis.evaluation.measures.table import MeasuredObject, write_objects
from crypsis.inference.outlines import cropped_mask
from crypsis.results.measurements import Measures, digest, read_measures
from crypsis.results.pictures import Kind
from crypsis.results.records import Result
from crypsis.results.store import Store


def write(store: Store) -> list[str]:
    """Writes the table. An object that has not been measured in its photo gets its size and shape alone."""
    unmeasured: set[str] = set()

    def rows(result: Result) -> Iterator[MeasuredObject]:
        stored = read_measures(store.folder / str(result.picture(Kind.MEASURES)))
        for number, part in enumerate(result.objects, 1):
            if not (measures := stored.get(digest(part))):
                unmeasured.add(result.path)
                measures = Measures(measure_shape(cropped_mask(part.mask, part.box)), Camouflage())
            yield MeasuredObject(
                path=result.path,
                frame=result.frame,
                number=number,
                kind=part.kind,
                kind_score=part.kind_score,
                score=part.score,
                box=part.box,
                shape=measures.shape,
                camouflage=measures.camouflage,
                verdict=result.verdict,
                whereabouts=result.source.whereabouts,
            )

    results = (record for record in store if isinstance(record, Result) and record.objects)
    objects = (row for result in results for row in rows(result))
    write_objects(store.folder / "objects.csv", objects, store.settings.report_options.pixels_per_mm)
    remark = f"the camouflage in these is left empty until they can be read again:{name_some(sorted(unmeasured), 3)}"
    return [remark] if unmeasured else []
