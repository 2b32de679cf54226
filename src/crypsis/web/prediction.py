"""The prediction API."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import prod
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from crypsis.common.budget import PixelBudget
from crypsis.data.photos import MAX_MEGAPIXELS, photo_size
from crypsis.inference.detector import Detector
from crypsis.inference.found import FoundObject
from crypsis.results.records import Findings

UPLOAD_SECONDS = 120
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
    megabytes: float = 64
    megapixels: float = MAX_MEGAPIXELS
    queue: int = 32  # requests in progress or waiting


class Prediction(BaseModel):
    width: int
    height: int
    score: float
    objects: list[FoundObject]
    candidates: list[FoundObject]


def prediction_routes(current: Callable[[], Detector], limits: Limits) -> APIRouter:
    router, budget, pool = APIRouter(), PixelBudget(), ThreadPoolExecutor(current().runtime.concurrency)
    places = asyncio.Semaphore(limits.queue)
    refusals: dict[int | str, dict[str, Any]] = {
        400: {"description": "Not a readable photo."},
        413: {"description": f"Above {limits.megabytes:g} MB or {limits.megapixels:g} megapixels."},
        503: {"description": f"{limits.queue} requests are already waiting. Try again."},
    }

    def run(photo: bytes, pixels: int) -> Findings:
        with budget.holding(pixels):
            detector = current()
            return Findings.of(detector.predict(detector.read(photo, limits.megapixels)))

    @router.get("/health")
    async def health() -> dict[str, str]:
        """Answers while the model is loaded, however long the queue."""
        detector = current()
        return {"status": "ok", "network": detector.card.network, "backend": detector.runtime.name}

    @router.post("/predict", response_model=Prediction, responses=refusals, openapi_extra={"requestBody": UPLOAD})
    async def predict(request: Request, threshold: Annotated[float | None, Query(ge=0, le=1)] = None) -> Any:
        """Finds objects in one photo, sent as the body or as the form field `file`. Masks are COCO RLE."""
        if places.locked():
            raise HTTPException(503, "the queue is full; try again", {"Retry-After": "1"})
        async with places:
            photo = await _upload(request, limits.megabytes)
            pixels = prod(await asyncio.to_thread(photo_size, photo, limits.megapixels))
            result = await asyncio.wrap_future(pool.submit(run, photo, pixels))
        return result if threshold is None else result.at_threshold(threshold)

    return router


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
