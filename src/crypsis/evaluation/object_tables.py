"""Tables of the scores by object and by kind."""

from pathlib import Path

from crypsis.common.files import write_file
from crypsis.common.tables import write_csv
from crypsis.evaluation.objects import ObjectScores, Outcome
from crypsis.evaluation.tables import markdown_table

Results = dict[tuple[str, str], ObjectScores]  # by method and set
OVERALL = {
    "true": "True objects",
    "predicted": "Predicted",
    "found": "Found",
    "precision": "Precision",
    "recall": "Recall",
    "kind_accuracy": "Kind right",
    "iou": "IoU",
    "empty_photos": "Empty photos",
    "empty_marked": "of them marked",
}
BY_KIND = ("true", "predicted", "found", "precision", "recall", "iou")


def markdown(results: Results) -> str:
    """The figures of all objects, then for each method and set with kinds those by kind and the confusion table."""
    overall = [[*names, *scores.overall().values()] for names, scores in results.items()]
    parts = [f"An object is found from an IoU of {next(iter(results.values())).overlap:g}.\n"]
    parts.append(markdown_table(["Method", "Set", *OVERALL.values()], overall))
    for (method, name), scores in results.items():
        if scores.has_kinds:
            title = "Kind" if len(results) == 1 else f"Kind ({method}, {name})"
            rows = [[kind, *figures.values()] for kind, figures in scores.by_kind().items()]
            parts.append(markdown_table([title, *(OVERALL[key] for key in BY_KIND)], rows))
        if scores.names_kinds:
            parts.append(_confusion(scores))
    return "\n".join(parts)


def _confusion(scores: ObjectScores) -> str:
    kinds = list(scores.by_kind())
    rows = [
        [
            true or "(false)",
            *(scores.outcomes[Outcome(true, other)] if true or other else None for other in [*kinds, None]),
        ]
        for true in [*kinds, None]
    ]
    return markdown_table(["True, predicted as", *kinds, "(missed)"], rows)


def write_tables(folder: Path, results: Results) -> None:
    """Writes the tables as Markdown and as CSV."""
    write_file(folder / "objects.md", markdown(results))
    overall = ([*names, *scores.overall().values()] for names, scores in results.items())
    write_csv(folder / "object-scores.csv", ["method", "set", *OVERALL], overall)
    if with_kinds := {names: scores for names, scores in results.items() if scores.has_kinds}:
        kinds = ([*names, kind, *row.values()] for names, s in with_kinds.items() for kind, row in s.by_kind().items())
        write_csv(folder / "kinds.csv", ["method", "set", "kind", *BY_KIND], kinds)
        outcomes = ([*names, *row.values()] for names, s in with_kinds.items() for row in s.summary["confusion"])
        write_csv(folder / "confusion.csv", ["method", "set", "true", "predicted", "count"], outcomes)
