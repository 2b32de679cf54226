"""`python -m crypsis`, which is the same as `crypsis`."""

from crypsis.cli.app import main

main()
