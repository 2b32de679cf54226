"""The pictures in a run's folder."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from crypsis.data.charts import save_chart, save_sheet
from crypsis.inference.drawing import overlay
from crypsis.training.batches import PHASES
from crypsis.training.scene import Scene


def draw_curves(path: Path, history: list[dict[str, Any]]) -> None:
    """Writes a chart of each epoch's loss and validation IoU."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, key, title in zip(
        figure.subplots(1, 2), ("loss", "iou"), ("Training loss", "Validation IoU"), strict=True
    ):
        for phase in PHASES:
            points = [(n, e[key]) for n, e in enumerate(history, 1) if e["phase"] == phase and e[key] is not None]
            if points:
                axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=phase)
                axes.legend()
        axes.set(title=title, xlabel="Epoch")
        axes.grid(alpha=0.3)
    save_chart(path, figure)


def draw_samples(path: Path, scenes: list[Scene], masks: list[np.ndarray]) -> None:
    """Writes a sheet of the scenes, each with its predicted bool mask."""
    save_sheet(path, [overlay(scene.rgb, mask) for scene, mask in zip(scenes, masks, strict=True)])
