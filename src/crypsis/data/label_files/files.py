"""What the reader of a format is given, and what it gives back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from crypsis.common.errors import CrypsisError, describe
from crypsis.data.label_files.photo_index import PhotoIndex
from crypsis.data.labels.classes import kind_name
from crypsis.data.labels.drawings import Drawing
from crypsis.data.layouts.splits import Split


class Schema(BaseModel):
    """A part of a label file. Fields that Crypsis does not use are let be, and an id may be a number or text."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


def _named(text: str) -> str:
    if not (name := kind_name(text)):
        raise ValueError("a kind needs a name")
    return name


KindName = Annotated[str, AfterValidator(_named)]


@dataclass
class Labels:
    """All that the files of one format say of a set."""

    drawings: list[Drawing] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)  # in the files' own order; those of the drawings are added
    file_splits: dict[Path, Split] = field(default_factory=dict)  # of all the photos of a label file
    photo_splits: dict[Path, Split] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)  # each names a file, and the place in it
    remarks: list[str] = field(default_factory=list)

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Keeps the fault of the block, so that one run names every bad file."""
        try:
            yield
        except (CrypsisError, OSError) as error:
            self.faults.append(describe(error))


class SetFiles:
    """The photos of a set, and its other files."""

    def __init__(self, root: Path, photos: list[Path], others: list[Path], chosen: Path | None = None) -> None:
        """`chosen` is a label file that the user named; then no other is read, unless it belongs to that one."""
        self.root, self.photos, self.others, self.chosen = root, photos, others, chosen
        self.broken: list[str] = []  # the faults of JSON files that cannot even be told apart

    @cached_property
    def index(self) -> PhotoIndex:
        """The photos by the names that labels give them."""
        return PhotoIndex(self.root, self.photos)

    def ending_in(self, *suffixes: str) -> list[Path]:
        """The files that may be label files and have one of these lower-case suffixes."""
        return [file for file in ([self.chosen] if self.chosen else self.others) if file.suffix.lower() in suffixes]

    def json_with(self, *keys: str) -> list[Path]:
        """The JSON files that have any of these keys at their top."""
        return [file for file, own in self._json_keys.items() if own.intersection(keys)]

    @cached_property
    def _json_keys(self) -> dict[Path, frozenset[str]]:
        """Only the keys are kept, as a file may hold its whole photo."""
        keys = {}
        for file in self.ending_in(".json"):
            try:
                document = _parsed(file)
                keys[file] = frozenset(document if isinstance(document, dict) else ())
            except (CrypsisError, OSError) as error:
                self.broken.append(describe(error))
        return keys


def _parsed(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except json.JSONDecodeError as error:
        raise CrypsisError(f"{file}, line {error.lineno}, column {error.colno}: not JSON ({error.msg})") from None
    except UnicodeDecodeError as error:
        raise CrypsisError(f"{file}, byte {error.start}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise CrypsisError(f"{file}: not JSON ({error})") from None


def read_json[Document: Schema](file: Path, schema: type[Document]) -> Document:
    """A JSON file, checked against its schema."""
    return checked(file, schema, _parsed(file))


def checked[Document: Schema](file: Path, schema: type[Document], content: Any) -> Document:
    """The parsed content of a file as its schema. The error names the first place that does not fit."""
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
        raise CrypsisError(f"{file}, {place.removeprefix('.') or 'at its top'}: {fault['msg']}") from None
