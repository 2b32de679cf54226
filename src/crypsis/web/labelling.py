"""What the annotation page asks of the server."""

import base64
import io
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Response
from PIL import Image
from pydantic import BaseModel, Field

from crypsis.annotation.sheet import Sheet
from crypsis.annotation.workspace import Workspace
from crypsis.data.labels import resize_scribbles
from crypsis.data.photos import encode_image, read_photo
from crypsis.inference.drawing import fitted

SIDES = {"photo": 4096, "thumbnail": 192}
LAYER_SIDE = 2048
STROKE_COLOURS = [(0, 0, 0, 0), (255, 59, 107, 255), (34, 211, 238, 255)]  # as in the page's style sheet
MASK_COLOURS = [(0, 0, 0, 0), (255, 214, 10, 64), (255, 214, 10, 255)]  # outside, inside, outline
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class Stroke(BaseModel):
    """A line of the brush, in the photo's pixels. The label 0 erases."""

    label: Literal[0, 1, 2]
    width: float = Field(gt=0, le=10_000)
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=100_000)


def labelling_routes(workspace: Workspace) -> APIRouter:
    """The routes under /api that the annotation page uses."""
    router, store = APIRouter(prefix="/api", include_in_schema=False), workspace.store

    def known(key: str) -> str:
        if key not in store.photos:
            raise HTTPException(404, "no such photo; reload the page")
        return key

    Key = Annotated[str, Depends(known)]

    @router.get("/photos")
    def photos() -> dict[str, Any]:
        listing = [
            [key, _text(path.relative_to(store.folder)), workspace.state(key)] for key, path in store.photos.items()
        ]
        return {"folder": _text(store.folder.name), "photos": listing}

    @router.get("/least-certain")
    def least_certain() -> list[str]:
        return workspace.ranking.least_certain(50)

    @router.get("/photos/{key}/{kind}.jpg")
    def picture(photo: Key, kind: Literal["photo", "thumbnail"]) -> Response:
        rgb = read_photo(store.inside(store.photos[photo]), SIDES[kind] // 2).rgb
        content = encode_image(fitted(rgb, SIDES[kind]), ".jpg")
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=60"})

    @router.get("/photos/{key}")
    def view(photo: Key) -> dict[str, Any]:
        with workspace.sheet(photo) as sheet:
            return _shown(sheet)

    @router.post("/photos/{key}/encode")
    def encode(photo: Key) -> None:
        workspace.encode(photo)

    @router.post("/photos/{key}/stroke")
    def draw(photo: Key, stroke: Stroke) -> dict[str, Any]:
        with workspace.sheet(photo) as sheet:
            sheet.draw(stroke.label, stroke.width, stroke.points)
            return _shown(sheet)

    @router.post("/photos/{key}/{action}")
    def act(photo: Key, action: Literal["accept", "mark_empty", "undo", "redo"]) -> dict[str, Any]:
        with workspace.sheet(photo) as sheet:
            getattr(sheet, action)()
            return _shown(sheet)

    @router.get("/training")
    def training() -> dict[str, Any]:
        run = workspace.training
        status = {"state": run.state, "fraction": run.fraction, "message": _text(run.message)} if run else {}
        return {"model": _text(workspace.model), **status}

    @router.post("/training")
    def train() -> dict[str, Any]:
        workspace.train()
        return training()

    return router


def _text(name: object) -> str:
    return str(name).encode(errors="replace").decode()  # a file name need not be valid UTF-8


def _shown(sheet: Sheet) -> dict[str, Any]:
    view = sheet.view()
    mask = fitted(view.mask.view(np.uint8), LAYER_SIDE)
    outline = mask - cv2.erode(mask, np.ones((3, 3), np.uint8), iterations=1 + max(mask.shape) // 1400)
    strokes = resize_scribbles(view.scribbles, mask.shape[1], mask.shape[0])
    layers = {"mask": _data_url(mask + outline, MASK_COLOURS), "scribbles": _data_url(strokes, STROKE_COLOURS)}
    return vars(view) | layers | {"width": sheet.width, "height": sheet.height}


def _data_url(indices: np.ndarray, colours: list[tuple[int, int, int, int]]) -> str:
    image, file = Image.fromarray(indices), io.BytesIO()
    image.putpalette([value for colour in colours for value in colour], "RGBA")
    image.save(file, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
