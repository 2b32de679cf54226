"""`crypsis serve` and `crypsis scribble`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crypsis.cli.options import (
    Backend,
    Device,
    Effort,
    Megapixels,
    Model,
    Port,
    Precision,
    Threshold,
)
from crypsis.models.registry import DEFAULT_MODEL
from crypsis.models.search_rules import DEFAULT_EFFORT


def serve(
    model: Model = DEFAULT_MODEL,
    effort: Effort = DEFAULT_EFFORT,
    port: Port = 8000,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="CRYPSIS_TOKEN", help="The secret that clients must send as a bearer token.")
    ] = None,
    threshold: Threshold = None,
    max_megabytes: Annotated[float, Option(min=0, help="Larger uploads are refused with status 413.")] = 64,
    max_megapixels: Megapixels = 250,
    max_queue: Annotated[int, Option(min=1, help="How many requests may wait or run. More get status 503.")] = 32,
    backend: Backend = "auto",
    precision: Precision = "auto",
    device: Device = "auto",
) -> None:
    """Serve predictions over HTTP."""
    from crypsis.inference.detector import load
    from crypsis.web.app import create_app, listen, run
    from crypsis.web.prediction import Limits

    listener, address = listen(host, port, token)
    detector = load(
        model, effort=effort, threshold=threshold, backend=backend, precision=precision, device=device, many=True
    )
    print(f"Serving at {address} (Ctrl+C stops)", flush=True)
    run(create_app(detector, Limits(max_megabytes, max_megapixels, max_queue), token), listener)


def scribble(
    masks: Annotated[Path, Argument(help="A folder of masks.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for the scribbles.")],
    seed: Annotated[int, Option(min=0, help="The seed of the random strokes.")] = 0,
) -> None:
    """Simulate scribbles from masks, for research on weak labels."""
    from crypsis.annotation.simulate import simulate_folder

    print(f"Wrote {simulate_folder(masks, out, seed)} simulated scribble files to {out}")
