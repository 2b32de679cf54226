"""The `crypsis` command. Each command imports what it needs when it runs, to start quickly."""

import sys
from typing import Annotated

import typer

from crypsis.cli import checking, converting, evaluating, predicting, serving, training, version
from crypsis.cli.process import quieten_decoders
from crypsis.common.errors import CrypsisError, describe

app = typer.Typer(
    help="Find camouflaged things in pictures.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    predicting.predict,
    predicting.report,
    serving.annotate,
    training.train,
    evaluating.evaluate,
    checking.check,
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
    pass


def main() -> None:
    """Runs the command line, and turns each fault that a user can fix into one line."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # any file name can be printed
    quieten_decoders()
    try:
        app(prog_name="crypsis")
    except (CrypsisError, OSError, MemoryError) as error:
        print(f"Error: {describe(error)}", file=sys.stderr)
        sys.exit(2)
