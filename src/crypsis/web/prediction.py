"""The prediction API."""

import asyncio
import base64
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import prod
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from crypsis.common.budget import PixelBudget
from crypsis.data.photos import MAX_MEGAPIXELS, encode_image, photo_size
from crypsis.inference.detector import Detector
from crypsis.inference.drawing import fitted
from crypsis.inference.found import FoundObject
from crypsis.inference.outlines import outline, svg_path
from crypsis.models.search_rules import Effort
from crypsis.results.records import Findings

UPLOAD_SECONDS = 120
PREVIEW_SIDE = 1600
FILE = {"type": "string", "format": "binary"}
UPLOAD = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": FILE},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": FILE}, "required": ["file"]}},
    },
}


@dataclass(frozen=True)
class Limits:
    """What the server takes on."""

    megabytes: float = 64
    megapixels: float = MAX_MEGAPIXELS
    queue: int = 32  # requests in progress or waiting


class Preview(BaseModel):
    """What a page needs to draw an answer, also for a format that browsers do not show."""

    photo: str  # the upright photo, reduced, as a JPEG in a data URL
    outlines: list[str]  # SVG paths in the photo's pixels: of the objects, and then of the candidates


class Prediction(BaseModel):
    """What was found in one photo."""

    width: int
    height: int
    score: float
    objects: list[FoundObject]
    candidates: list[FoundObject]
    preview: Preview | None = None  # left out unless it was asked for


def prediction_routes(current: Callable[[], Detector], limits: Limits) -> APIRouter:
    """`/predict` and `/health`. `current` gives the detector, which may change between requests."""
    router, budget, pool = APIRouter(), PixelBudget(), ThreadPoolExecutor(current().runtime.concurrency)
    places = asyncio.Semaphore(limits.queue)
    refusals: dict[int | str, dict[str, Any]] = {
        400: {"description": "Not a readable photo."},
        413: {"description": f"Above {limits.megabytes:g} MB or {limits.megapixels:g} megapixels."},
        503: {"description": f"{limits.queue} requests are already waiting. Try again."},
    }

    def run(upload: bytes, pixels: int, threshold: float | None, effort: Effort | None, preview: bool) -> Prediction:
        detector = current().with_effort(effort) if effort else current()
        with budget.holding(pixels):
            photo = detector.read(upload, limits.megapixels)
            findings = Findings.of(detector.predict(photo))
            findings = findings if threshold is None else findings.at_threshold(threshold)
            answer = Prediction(**vars(findings))
            if preview:
                answer.preview = _preview(photo.rgb, findings)
            return answer

    @router.get("/health")
    async def health() -> dict[str, str]:
        """Answers while the model is loaded, however long the queue."""
        detector = current()
        return {"status": "ok", "network": detector.card.network, "backend": detector.runtime.name}

    @router.post(
        "/predict", response_model_exclude_unset=True, responses=refusals, openapi_extra={"requestBody": UPLOAD}
    )
    async def predict(
        request: Request,
        threshold: Annotated[
            float | None, Query(ge=0, le=1, description="From 0 to 1; by default the server's.")
        ] = None,
        effort: Annotated[
            Effort | None, Query(description="fast, standard or thorough; by default the server's.")
        ] = None,
        preview: Annotated[bool, Query(description="true adds the reduced photo and the outlines to draw.")] = False,
    ) -> Prediction:
        """Finds objects in one photo, sent as the body or as the form field `file`. Masks are COCO RLE."""
        if places.locked():
            raise HTTPException(503, "the queue is full; try again", {"Retry-After": "1"})
        async with places:
            photo = await _upload(request, limits.megabytes)
            pixels = prod(await asyncio.to_thread(photo_size, photo, limits.megapixels))
            return await asyncio.wrap_future(pool.submit(run, photo, pixels, threshold, effort, preview))

    return router


def _preview(rgb: np.ndarray, findings: Findings) -> Preview:
    jpeg = base64.b64encode(encode_image(fitted(rgb, PREVIEW_SIDE), ".jpg")).decode()
    outlines = [svg_path(outline(part.mask, part.box)) for part in findings.objects + findings.candidates]
    return Preview(photo=f"data:image/jpeg;base64,{jpeg}", outlines=outlines)


async def _upload(request: Request, megabytes: float) -> bytes:
    too_large = HTTPException(413, f"the upload is above the limit of {megabytes:g} MB")
    if int(request.headers.get("content-length", 0)) > megabytes * 1e6:
        raise too_large
    received = 0

    async def counting() -> Any:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > megabytes * 1e6:
            raise too_large
        return message

    counted = Request(request.scope, counting)
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            if not request.headers.get("content-type", "").startswith("multipart/"):
                return await counted.body()
            async with counted.form(max_files=1) as form:
                if not isinstance(file := form.get("file"), UploadFile):
                    raise HTTPException(400, "send the photo in the form field `file`")
                return await file.read()
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the upload did not end within {UPLOAD_SECONDS} s") from None
