"""`crypsis evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crypsis.common.errors import CrypsisError


def evaluate(
    predictions: Annotated[Path | None, Argument(help="A folder of maps.")] = None,
    masks: Annotated[Path | None, Argument(help="A folder of masks with the same stems.")] = None,
    method: Annotated[
        list[Path] | None, Option(help="A method's folder, with a subfolder per set. Repeatable.")
    ] = None,
    dataset: Annotated[list[Path] | None, Option("--set", help="A test set, or its masks. Repeatable.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="A folder for tables, per-image scores and curves.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    stretch: Annotated[bool, Option(help="Min-max stretch each map first, as papers do.")] = True,
) -> None:
    """Score prediction maps against masks, for one method and set or for several."""
    from crypsis.common.progress import note
    from crypsis.evaluation.scoring import METRICS
    from crypsis.evaluation.tables import compare, markdown, protocol, write_tables

    methods, sets = [*filter(None, [predictions]), *(method or [])], [*filter(None, [masks]), *(dataset or [])]
    if not methods or not sets:
        raise CrypsisError("give PREDICTIONS and MASKS, or at least one --method and one --set")
    results = compare(methods, sets, stretch)
    if out:
        write_tables(out, results, stretch)
    summaries = {names: scores.summary for names, scores in results.items()}
    first = next(iter(summaries.values()))
    if as_json:
        rows = [{"method": name, "set": on, **summary} for (name, on), summary in summaries.items()]
        print(json.dumps(rows if method or dataset else first))
        note(protocol(stretch))
    elif len(results) > 1:
        print(f"{markdown(results)}\n{protocol(stretch)}")
    else:
        print(f"{first['count']} maps. {protocol(stretch)}")
        print("\n".join(f"{title:<11} {first[key]:.4f}" for key, title in METRICS.items()))
