"""What the page asks of the server. Every route but the first names the folder that the page was opened on."""

import json
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Response
from pydantic import BaseModel, Field

from crypsis.annotation.actions import Action, KindName, Threshold
from crypsis.annotation.listing import Item
from crypsis.annotation.misses import draw_sample, sample_of
from crypsis.annotation.review import Review
from crypsis.annotation.takeaway import Grouping, choose_target, copy_into_folders, table
from crypsis.annotation.workspace import Workspace
from crypsis.common.errors import CrypsisError
from crypsis.data.photos import encode_image
from crypsis.inference.drawing import fitted
from crypsis.models.search_rules import Effort
from crypsis.web import answers

PictureSize = Literal["thumbnail", "screen", "full"]
SIDES: dict[PictureSize, int] = {"thumbnail": 480, "screen": 2048, "full": 8192}
ThresholdQuery = Annotated[float, Query(ge=0, le=1)]


class Answer(Response):
    """JSON in ASCII, as a file's name need not be valid UTF-8."""

    media_type = "application/json"

    def __init__(self, content: Any = None, status_code: int = 200) -> None:
        super().__init__(json.dumps(content), status_code, {"Cache-Control": "no-store"})


class Selection(BaseModel):
    """Some photos, at the threshold on the slider."""

    keys: list[str] = Field(min_length=1)
    threshold: Threshold


class CopyOrder(Selection):
    """Photos to copy into folders below a target, which is a new one if it is left blank."""

    by: Grouping
    target: str = ""


def labelling_routes(workspace: Workspace) -> APIRouter:
    """The routes under /api."""
    collection = workspace.collection

    async def same_folder(folder: str) -> None:
        if folder != workspace.id:
            raise HTTPException(
                409, "This server now shows another folder. Serve this page's folder again, or reload to see the other."
            )

    within = APIRouter(prefix="/{folder}", dependencies=[Depends(same_folder)])
    _photo_routes(within, workspace)
    _job_routes(within, workspace)
    if isinstance(workspace, Review):
        _review_routes(within, workspace)
    router = APIRouter(prefix="/api", include_in_schema=False)
    router.get("/folder")(
        lambda: Answer({"id": workspace.id, "reviewing": collection.reviewing, "name": collection.folder.name})
    )
    router.include_router(within)
    return router


def _photo_routes(router: APIRouter, workspace: Workspace) -> None:
    collection, desk, user_waits = workspace.collection, workspace.desk, workspace.chores

    @router.get("/news")
    def news(listing: str = "", since: int = 0) -> Answer:
        changes = collection.listing.news(listing, since)
        items = [vars(item) for item in changes.items]
        return Answer(changes._asdict() | {"items": items, "status": answers.status(workspace)})

    @router.get("/photos/{key}/{size}.jpg")
    def picture(key: str, size: PictureSize, stamp: str) -> Response:
        with user_waits:
            rgb = collection.photo(key, SIDES[size] * 5 // 8).rgb  # the shorter side of most photos
            content = encode_image(fitted(rgb, SIDES[size]), ".jpg")
        item = collection.listing[key]
        if item.stamp != stamp:
            raise HTTPException(503, "The photo has just changed.")
        keeping = "no-store" if item.fault else "private, max-age=86400"  # not what stands in for a photo
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": keeping})

    @router.get("/photos/{key}")
    def view(key: str, threshold: ThresholdQuery) -> Answer:
        with user_waits:
            return Answer(answers.view(workspace, key, threshold))

    @router.get("/photos/{key}/history")
    def history(key: str) -> Answer:
        collection.look_again(key)
        return Answer(
            [{"time": one.time, "action": one.action, "state": one.state} for one in collection.revisions(key)]
        )

    @router.post("/photos/{key}/encode")
    def encode(key: str) -> None:
        with user_waits:
            desk.assistant.guess(collection.look_again(key))

    @router.post("/outlines")
    def outlines(selection: Selection) -> Answer:
        drawings = {}
        for key in selection.keys:
            with suppress(CrypsisError):  # its card says that it failed
                drawings[key] = answers.drawing(workspace, key, selection.threshold)
        return Answer(drawings)

    def outcome(action: Action) -> answers.Fields:
        item: Item | None
        try:
            item, refusal = desk.act(action), None
        except CrypsisError as error:
            item, refusal = collection.listing.items.get(action.key), str(error)
        shown = None
        with suppress(CrypsisError):  # the page asks again, and is told
            shown = answers.view(workspace, action.key, action.threshold) if action.show and not refusal else None
        is_own = shown and item and shown["item"]["version"] == item.version
        return {"item": item and vars(item), "view": shown if is_own else None, "refusal": refusal}

    @router.post("/actions")
    def act(actions: list[Action]) -> Answer:
        with user_waits:
            return Answer([outcome(action) for action in actions])

    @router.post("/kinds")
    def add_kind(name: Annotated[KindName, Body(embed=True)]) -> None:
        workspace.add_kind(name)


def _job_routes(router: APIRouter, workspace: Workspace) -> None:
    collection, copying = workspace.collection, workspace.copying
    router.post("/training")(workspace.train)
    router.post("/training/cancel")(workspace.training.discard)
    router.post("/copying/cancel")(copying.cancel)

    @router.post("/model")
    def use(model: Annotated[str, Body()], effort: Annotated[Effort, Body()]) -> None:
        workspace.use(model, effort)

    @router.post("/table")
    def download(selection: Selection) -> Response:
        return Response(table(collection, selection.keys, selection.threshold), media_type="text/csv")

    @router.post("/copying")
    def copy(order: CopyOrder) -> None:
        target = choose_target(collection, order.target)
        copying.start(
            partial(copy_into_folders, collection, order.keys, order.threshold, order.by, target, copying.report)
        )


def _review_routes(router: APIRouter, review: Review) -> None:
    router.post("/predicting")(review.predict_again)
    router.post("/predicting/cancel")(review.predicting.cancel)

    @router.post("/threshold")
    def keep_threshold(threshold: Annotated[Threshold, Body(embed=True)]) -> None:
        review.update_reports(threshold)

    @router.get("/sample")
    def sample(threshold: ThresholdQuery) -> Answer:
        return Answer(vars(sample_of(review.collection, threshold)))

    @router.post("/sample")
    def draw(size: Annotated[int, Body(ge=1)], threshold: Annotated[Threshold, Body()]) -> Answer:
        draw_sample(review.collection, size, threshold)
        return sample(threshold)
