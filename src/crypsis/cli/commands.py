"""The list of commands. Each imports what it needs when it runs, to start quickly."""

from typing import Annotated

import typer

from crypsis.cli import checking, converting, evaluating, labelling, measuring, predicting, serving, training, version

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    predicting.predict,
    predicting.report,
    measuring.measure,
    labelling.review,
    labelling.annotate,
    training.train,
    evaluating.evaluate,
    checking.check,
    converting.convert,
    serving.scribble,
    training.camouflage,
    converting.import_,
    converting.export,
    serving.serve,
):
    app.command(command.__name__.rstrip("_"))(command)


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=version.show, is_eager=True, help="Print the version and the runtime."),
    ] = False,
) -> None:
    """Find camouflaged things in pictures."""
