"""Saving charts and contact sheets."""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from crypsis.common.files import replacing
from crypsis.data.photos import write_image

TILE = (320, 240)


def save_chart(path: Path, figure: Figure) -> None:
    """Writes a figure as a PNG file, whole or not at all."""
    with replacing(path) as partial:
        figure.savefig(partial, format="png", dpi=130)


def save_sheet(path: Path, pictures: list[np.ndarray], columns: int = 4) -> None:
    """RGB pictures as tiles, row by row."""
    tiles = [cv2.resize(picture, TILE, interpolation=cv2.INTER_AREA) for picture in pictures]
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % columns)
    write_image(path, np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)]))
