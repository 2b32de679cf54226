"""A line of `results.jsonl`, and the files that belong to it."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from crypsis.batch.sources import Input
from crypsis.data.folders import OUTPUT_FOLDERS
from crypsis.inference.found import Found

Record = dict[str, Any]
NEED_THE_MODEL = ("probs", "iterations")  # all else can be drawn again from a record
JPEG_MAX_SIDE = 65_500


def findings(found: Found) -> Record:
    height, width = found.logits.shape
    objects, candidates = ([vars(part) for part in parts] for parts in (found.objects, found.candidates))
    return {"width": width, "height": height, "score": found.score, "objects": objects, "candidates": candidates}


def new_record(entry: Input, stamp: list[int] | None, **fields: Any) -> Record:
    status = "error" if "error" in fields else "ok"
    source = {"file": entry.file, "name": entry.name, "stamp": stamp}
    return {"path": entry.path, "status": status, "error": None, **fields, "source": source}


def input_of(record: Record) -> Input:
    return Input(record["path"], record["source"]["file"], record["source"]["name"])


def output_path(record: Record, save: str) -> str:
    """Below the output folder. A video's overlay is one file for all frames; iterations are a folder."""
    name = record["source"]["name"]
    if "frame" in record:
        if save == "overlays":
            return f"{save}/{name}.mp4"
        name = f"{name}/{record['frame']:06d}"
    if save == "iterations":
        return f"{save}/{name}/iteration-1.png"
    as_jpeg = save == "thumbnails" or (save == "overlays" and max(record["width"], record["height"]) <= JPEG_MAX_SIDE)
    return f"{save}/{name}.{'jpg' if as_jpeg else 'png'}"


def missing_outputs(record: Record, folder: Path, saves: Collection[str]) -> set[str]:
    return {save for save in saves if not (folder / output_path(record, save)).is_file()}


def remove_outputs(record: Record, folder: Path, saves: Collection[str] = OUTPUT_FOLDERS) -> None:
    for save in saves:
        path = folder / output_path(record, save)
        for file in path.parent.glob("iteration-*.png") if save == "iterations" else [path]:
            file.unlink(missing_ok=True)


def with_mask_path(record: Record, saves: Collection[str]) -> Record:
    return record | {"mask": output_path(record, "masks") if "masks" in saves else None}


def at_threshold(record: Record, threshold: float) -> Record:
    parts = record["objects"] + record["candidates"]
    present = record["score"] >= threshold
    return record | {"objects": parts if present else [], "candidates": [] if present else parts}
