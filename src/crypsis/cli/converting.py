"""`crypsis import` and `crypsis export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def import_(
    checkpoint: Annotated[Path, Argument(help="A .pth file of HitNet's or CRNet's authors.")],
    out: Annotated[Path, Option("--out", "-o", help="The model file to write.")],
) -> None:
    """Convert the authors' checkpoint to a model file. No code in it is run."""
    from crypsis.models.importers import import_checkpoint

    print(f"Imported {import_checkpoint(checkpoint, out).network} as {out}")


def export(
    model: Annotated[str, Argument(help="A shipped model's name, or a model file.")],
    out: Annotated[Path, Option("--out", "-o", help="FILE.onnx, FILE.xml (OpenVINO) or FILE.safetensors.")],
) -> None:
    """Export a model for another runtime, or with its encoder for machines without a network."""
    from crypsis.inference.export import export as write
    from crypsis.models.card import locate

    write(locate(model), out)
    print(out)
