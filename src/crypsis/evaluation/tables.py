"""Results tables and curves, for several methods on several sets."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crypsis.common.files import write_file
from crypsis.common.tables import write_csv
from crypsis.evaluation.scoring import METRICS, SetScores

Results = dict[tuple[str, str], SetScores]  # by method and set
PAPER_COLUMNS = ("s_measure", "weighted_f", "e_mean", "mae")
LATEX_WORDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
}


def protocol(stretch: bool) -> str:
    """The sentence that says how maps were prepared."""
    return "Each map is min-max stretched, as in the field's papers." if stretch else "Maps are not stretched."


def markdown(results: Results) -> str:
    """A table of every metric, with a row per method and set."""
    rows = [[*names, *scores.summary.values()] for names, scores in results.items()]
    return markdown_table(["Method", "Set", "Images", *METRICS.values()], rows)


def markdown_table(header: Sequence[str], body: Sequence[Sequence[object]]) -> str:
    """A table with aligned columns. Shares get three decimals, None a dash, and text stays text."""

    def shown(cell: object) -> str:
        if isinstance(cell, str):
            return re.sub(r"([\\|*_`<>\[\]])", r"\\\1", " ".join(cell.split()))
        return "-" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell)

    rows = [list(map(shown, header)), ["---"] * len(header), *(list(map(shown, row)) for row in body)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


def latex(results: Results) -> str:
    """A booktabs table as papers print it: a row per method, and the best of each column in bold."""
    methods, sets = (list(dict.fromkeys(names)) for names in zip(*results, strict=True))

    def text(name: str) -> str:
        return re.sub(
            r"[\\~^<>&%$#_{}]", lambda m: f"\\{LATEX_WORDS[m[0]]}{{}}" if m[0] in LATEX_WORDS else f"\\{m[0]}", name
        )

    def cell(method: str, name: str, key: str) -> str:
        column = {other: f"{results[other, name].summary[key]:.3f}" for other in methods}
        best = (min if key == "mae" else max)(column.values())
        return f"\\textbf{{{best}}}" if column[method] == best and len(methods) > 1 else column[method]

    spans = ["", *(f"\\multicolumn{{{len(PAPER_COLUMNS)}}}{{c}}{{{text(name)}}}" for name in sets)]
    head = [spans, ["Method", *[METRICS[key] for key in PAPER_COLUMNS] * len(sets)]]
    body = [[text(m), *(cell(m, name, key) for name in sets for key in PAPER_COLUMNS)] for m in methods]
    top, rest = ("".join(" & ".join(row) + " \\\\\n" for row in rows) for rows in (head, body))
    columns = "l" + "c" * len(PAPER_COLUMNS) * len(sets)
    return f"\\begin{{tabular}}{{{columns}}}\n\\toprule\n{top}\\midrule\n{rest}\\bottomrule\n\\end{{tabular}}\n"


def write_tables(folder: Path, results: Results, stretch: bool) -> None:
    """Writes the tables, the per-image scores and the curves into a folder."""
    write_file(folder / "results.md", f"{markdown(results)}\n{protocol(stretch)}\n")
    write_file(folder / "results.tex", f"% {protocol(stretch)}\n{latex(results)}")
    summaries = ([*names, *scores.summary.values()] for names, scores in results.items())
    write_csv(folder / "results.csv", ["method", "set", "count", *METRICS], summaries)
    images = ([*names, stem, *row.values()] for names, s in results.items() for stem, row in s.per_image.items())
    write_csv(folder / "per-image.csv", ["method", "set", "image", *METRICS], images)
    _draw_curves(folder / "precision-recall.png", results, "recall", "precision")
    _draw_curves(folder / "f-measure.png", results, "threshold", "f")


def _draw_curves(path: Path, results: Results, x: str, y: str) -> None:
    from matplotlib.figure import Figure

    from crypsis.data.charts import save_chart

    sets = list(dict.fromkeys(name for _, name in results))
    figure = Figure(figsize=(4.2 * len(sets), 3.8), layout="constrained")
    for name, axes in zip(sets, figure.subplots(1, len(sets), squeeze=False)[0], strict=True):
        curves = {m: s.curves | {"threshold": np.arange(255, -1, -1)} for (m, n), s in results.items() if n == name}
        lines = [axes.plot(curve[x], curve[y])[0] for curve in curves.values()]
        axes.legend(lines, [method.replace("$", r"\$") for method in curves])
        axes.set(title=name.replace("$", r"\$"), xlabel=x.capitalize(), ylabel=y.capitalize(), ylim=(0, 1))
        axes.grid(alpha=0.3)
    save_chart(path, figure)
