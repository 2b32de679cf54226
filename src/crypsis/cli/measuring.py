"""`crypsis measure`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from crypsis.cli.options import PixelsPerMm
from crypsis.common.errors import name_some
from crypsis.common.progress import note


def measure(
    data: Annotated[Path, Argument(help="Photos with their masks or outlines, in any layout that training reads.")],
    out: Annotated[Path, Option("--out", "-o", help="The CSV file to write.")],
    pixels_per_mm: PixelsPerMm = None,
    join: Annotated[
        bool, Option(help="Take pieces of a mask that lie close together for one object, as a prediction does.")
    ] = True,
) -> None:
    """Measure the size, shape and camouflage of the objects in given masks."""
    from crypsis.batch.measuring import measure_set
    from crypsis.evaluation.measures.table import check_scale

    done = measure_set(data, out, check_scale(pixels_per_mm or 0), join)
    if done.joined:
        note(f"Pieces that were joined to a larger one close by: {done.joined:,}. --no-join measures each apart.")
    if done.boxes:
        note(f"Objects that have only a box, and are not measured: {done.boxes:,}")
    print(
        f"{len(done.objects)} objects in {done.photos} photos, {len(done.errors)} failed. "
        f"The table is in {out}{name_some(done.errors)}"
    )
    if done.errors:
        raise Exit(1)
