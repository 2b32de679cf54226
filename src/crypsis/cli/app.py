"""The `crypsis` program."""

import sys

from crypsis.cli.process import quieten_decoders, starting_and_ending_quickly
from crypsis.common.errors import CrypsisError, describe


def main() -> None:
    """Runs the command line, and turns each fault that a user can fix into one line."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # any file name can be printed
    quieten_decoders()
    try:
        with starting_and_ending_quickly():
            from crypsis.cli.commands import app

            app(prog_name="crypsis")
    except (CrypsisError, OSError, MemoryError) as error:
        print(f"Error: {describe(error)}", file=sys.stderr)
        sys.exit(2)
