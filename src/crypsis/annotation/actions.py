"""What a user does to a photo. An action names all that they saw, so that it cannot apply to anything else."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from crypsis.common.errors import CrypsisError
from crypsis.data.labels.classes import kind_name

Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]
Point = tuple[Coordinate, Coordinate]  # x and y in the photo's pixels
Threshold = Annotated[float, Field(ge=0, le=1)]
KindName = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*\S[^\x00-\x1f]*$"), AfterValidator(kind_name)]


class StaleError(CrypsisError):
    """What the user saw is no longer what is there."""


class Stroke(BaseModel):
    """A line of the brush. The label 0 erases, 1 marks an object and 2 the background.

    A `stroke` spreads to what looks like it. `paint` accepts the objects on the screen with only its pixels changed.
    """

    name: Literal["stroke", "paint"]
    label: Literal[0, 1, 2]
    width: float = Field(gt=0, le=30_000)
    points: list[Point] = Field(min_length=1, max_length=100_000)


class BoxAround(BaseModel):
    """Accepts the objects on the screen, with the one between two opposite corners outlined anew."""

    name: Literal["box"] = "box"
    points: tuple[Point, Point]


class Decision(BaseModel):
    """Accepts the objects on the screen, says that there are none, or removes the label."""

    name: Literal["accept", "empty", "clear"]


class GiveKind(BaseModel):
    """Accepts the objects on the screen, and gives a kind to the one at a point, or to all."""

    name: Literal["kind"] = "kind"
    kind: KindName
    at: Point | None = None


class Toggle(BaseModel):
    """Accepts the objects on the screen without the one at a point, or with the candidate there."""

    name: Literal["toggle"] = "toggle"
    at: Point


class Undo(BaseModel):
    """Takes back the last change; with `of`, only if the action with that id made it."""

    name: Literal["undo"] = "undo"
    of: str | None = None


class Redo(BaseModel):
    """Makes the last undone change again."""

    name: Literal["redo"] = "redo"


class Restore(BaseModel):
    """Brings back the label at a place in the photo's history."""

    name: Literal["restore"] = "restore"
    revision: int = Field(ge=0)


Edit = Stroke | BoxAround | Decision | GiveKind | Toggle  # makes a new label
Return = Undo | Redo | Restore  # brings back an earlier one


class Action(BaseModel):
    """A change, with what the user saw when they made it."""

    id: str = Field(max_length=64)  # an action that comes twice counts once
    key: str  # of the photo
    version: str  # of the photo and its label
    model: str | None = None  # the id of the model, if what was on the screen rested on it
    threshold: Threshold
    show: bool = False  # whether the page wants the photo's new view
    change: Edit | Return = Field(discriminator="name")
