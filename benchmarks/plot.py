"""Draws docs/accuracy-and-time.png from the first table of results in docs/benchmarks.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

from crypsis.data.charts import save_chart

DOCS = Path(__file__).parents[1] / "docs"
ROW = re.compile(r"^\| ([^|]+) \| (\.\d+) / (\.\d+) \|[^|]+\| ([\d.]+)×", re.MULTILINE)

rows = ROW.findall((DOCS / "benchmarks.md").read_text("utf-8"))
figure = Figure(figsize=(9, 3.6), layout="constrained")
for column, (axes, metric) in enumerate(zip(figure.subplots(1, 2), ("S", "weighted F"), strict=True)):
    for name, *scores, throughput in rows:
        point = (1 / float(throughput), float(scores[column]))
        axes.plot(*point, "o", color="tab:blue" if name.startswith("lynx") else "tab:grey")
        axes.annotate(name.replace(", ", ",\n"), point, (0, 7), textcoords="offset points", ha="center", fontsize=8)
    axes.set(xscale="log", xlabel="CPU time a photo, in baselines", ylabel=f"{metric} on CAMO")
    axes.set_xticks([0.05, 0.1, 0.2, 0.5, 1], ["0.05", "0.1", "0.2", "0.5", "1"])
    axes.margins(0.2)
    axes.grid(alpha=0.3)
save_chart(DOCS / "accuracy-and-time.png", figure)
