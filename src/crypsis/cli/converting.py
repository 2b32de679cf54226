"""`crypsis convert`, `crypsis import` and `crypsis export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from crypsis.common.extras import require


def convert(
    data: Annotated[Path, Argument(help="A data set, a label file, or an output folder of predict.")],
    out: Annotated[Path, Option("--out", "-o", help="A new folder for the photos and their labels.")],
    to: Annotated[Literal["masks", "coco", "yolo"], Option(help="The format to write.")] = "masks",
) -> None:
    """Write labels or predictions as masks, COCO or YOLO, with a copy of their photos."""
    from crypsis.annotation.convert import convert as write

    conversion = write(data, out, to)
    print(f"Wrote {conversion.photos} photos with {conversion.objects} objects to {out}")


def import_(
    checkpoint: Annotated[Path, Argument(help="A .pth file from the authors of a paper that Crypsis implements.")],
    out: Annotated[Path, Option("--out", "-o", help="The model file to write.")],
) -> None:
    """Convert the authors' checkpoint to a model file. No code in it is run."""
    require("train", "Importing a checkpoint")
    from crypsis.models.importers import import_checkpoint

    print(f"Imported {import_checkpoint(checkpoint, out).network} as {out}")


def export(
    model: Annotated[str, Argument(help="A shipped model's name, a model file or a training run's folder.")],
    out: Annotated[Path, Option("--out", "-o", help="The file to write: .onnx, .xml (OpenVINO) or .safetensors.")],
    precision: Annotated[
        Literal["fp32", "fp16", "int8"], Option(help="The number format of an .onnx or .xml file.")
    ] = "fp32",
) -> None:
    """Export a model for another runtime, or with its encoder for machines without a network."""
    from crypsis.inference.export import export as write
    from crypsis.models.registry import locate

    write(locate(model), out, precision)
    print(out)
