"""`crypsis train` and `crypsis camouflage`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from crypsis.cli.options import Overrides, Recipe, parse_overrides
from crypsis.cli.process import keep_freed_memory
from crypsis.common.extras import require
from crypsis.models.registry import DEFAULT_MODEL, NAMED


def train(
    data: Annotated[list[Path], Argument(help="Data sets, or folders labelled with crypsis annotate.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for the model and the run's other files.")],
    model: Annotated[
        str | None,
        Option("--model", "-m", help=f"Start from {', '.join(NAMED)} or a model file. By default {DEFAULT_MODEL}."),
    ] = None,
    labels: Annotated[
        Literal["auto", "masks", "scribbles"] | None,
        Option(help="Which labels to use. auto, the default, takes the best that each photo has."),
    ] = None,
    empty: Annotated[list[Path] | None, Option(help="A folder of photos that hold nothing.")] = None,
    present: Annotated[list[Path] | None, Option(help="A folder of photos that hold something, unmarked.")] = None,
    scratch: Annotated[
        bool, Option("--scratch", help="Start from the pretrained encoder alone, without the shipped weights.")
    ] = False,
    device: Annotated[
        str | None, Option(help="Where to train: cpu, mps, cuda or cuda:1. By default a GPU if there is one.")
    ] = None,
    recipe: Recipe = None,
    overrides: Overrides = None,
) -> None:
    """Train a model from masks, boxes or scribbles, with their kinds. The same command again resumes."""
    from crypsis.training.start import train as run

    keep_freed_memory()
    settings = ({"device": device} if device else {}) | parse_overrides(overrides)
    others: dict[str, Any] = {"empty": empty or (), "present": present or ()}
    print(run(data, out, model, labels=labels, scratch=scratch or None, recipe=recipe, settings=settings, **others))


def camouflage(
    salient: Annotated[Path, Argument(help="A data set of salient photos, with masks.")],
    out: Annotated[Path, Option("--out", "-o", help="The new data set's folder.")],
    like: Annotated[Path | None, Option(help="A data set of camouflaged training photos.")] = None,
    translator: Annotated[
        Path | None, Option(help="An earlier run's translator.safetensors, in place of --like.")
    ] = None,
    index: Annotated[Literal["object", "literal"], Option(help="The reading of the contrastive index.")] = "object",
    threshold: Annotated[
        float | None, Option(min=0, help="Keep samples up to this index. By default it is fitted to the --like photos.")
    ] = None,
    recipe: Recipe = None,
    overrides: Overrides = None,
) -> None:
    """Turn salient photos into camouflaged training data. The same command again resumes."""
    require("train", "Translating photos")
    keep_freed_memory()
    from crypsis.synthesis.run import camouflage as run

    if summary := run(salient, like, out, translator, index, threshold, recipe, parse_overrides(overrides)):
        print(
            f"Kept {summary['kept']} of {summary['photos']} photos (index at most {summary['threshold']:.1f}) in {out}"
        )
