"""`crypsis evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crypsis.common.errors import CrypsisError


def evaluate(
    predictions: Annotated[Path | None, Argument(help="A folder of maps, or the output of predict.")] = None,
    masks: Annotated[Path | None, Argument(help="A folder of masks, a data set or a label file.")] = None,
    method: Annotated[
        list[Path] | None, Option(help="A method's folder, with a subfolder per set. Repeatable.")
    ] = None,
    dataset: Annotated[list[Path] | None, Option("--set", help="A test set, or its masks. Repeatable.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="A folder for tables, per-image scores and curves.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    stretch: Annotated[bool, Option(help="Min-max stretch each map first, as papers do.")] = True,
    overlap: Annotated[float, Option(min=0, max=1, help="The IoU from which an object counts as found.")] = 0.5,
) -> None:
    """Score predictions against true masks or boxes, for one method and set or for several."""
    from crypsis.common.progress import note
    from crypsis.evaluation import object_tables
    from crypsis.evaluation.scoring import METRICS
    from crypsis.evaluation.tables import markdown, protocol, write_tables
    from crypsis.results.evaluating import compare

    methods, sets = [*filter(None, [predictions]), *(method or [])], [*filter(None, [masks]), *(dataset or [])]
    if not methods or not sets:
        raise CrypsisError("give PREDICTIONS and MASKS, or at least one --method and one --set")
    evaluations = compare(methods, sets, stretch, overlap)
    of_maps = {names: one.maps for names, one in evaluations.items() if one.maps}
    of_objects = {names: one.objects for names, one in evaluations.items() if one.objects}
    if out and of_maps:
        write_tables(out, of_maps, stretch)
    if out and of_objects:
        object_tables.write_tables(out, of_objects)
    if as_json:
        rows = [{"method": name, "set": on, **one.summary} for (name, on), one in evaluations.items()]
        print(json.dumps(rows if method or dataset else next(iter(evaluations.values())).summary))
        if of_maps:
            note(protocol(stretch))
        return
    if len(of_maps) > 1:
        print(f"{markdown(of_maps)}\n{protocol(stretch)}")
    elif of_maps:
        summary = next(iter(of_maps.values())).summary
        print(f"{summary['count']} maps. {protocol(stretch)}")
        print("\n".join(f"{title:<11} {summary[key]:.4f}" for key, title in METRICS.items()))
    if of_objects:
        print("\n" * bool(of_maps) + object_tables.markdown(of_objects), end="")
