"""`crypsis annotate`, `crypsis serve` and `crypsis scribble`."""

import webbrowser
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crypsis.cli.options import (
    Backend,
    Device,
    Effort,
    Megapixels,
    Model,
    Overrides,
    Port,
    Precision,
    Threshold,
    parse_overrides,
)
from crypsis.cli.process import keep_freed_memory_in_children
from crypsis.models.registry import DEFAULT_MODEL
from crypsis.models.search_rules import DEFAULT_EFFORT


def annotate(
    folder: Annotated[Path, Argument(help="A folder of photos. Labels go to crypsis-labels/ inside it.")],
    model: Annotated[
        str | None, Option("--model", "-m", help=f"Default: the last one trained here, or {DEFAULT_MODEL}.")
    ] = None,
    port: Port = 8765,
    device: Device = "auto",
    overrides: Overrides = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Label photos with scribbles in the browser, and train on them."""
    from crypsis.annotation.workspace import Workspace
    from crypsis.inference.detector import load
    from crypsis.web.app import create_app, listen, run
    from crypsis.web.prediction import Limits

    keep_freed_memory_in_children()
    listener, address = listen("127.0.0.1", port, None)
    workspace = Workspace(folder, model, partial(load, device=device), {"device": device} | parse_overrides(overrides))
    try:
        print(f"Annotating at {address} (Ctrl+C stops)", flush=True)
        if browser:
            webbrowser.open(address)
        run(create_app(workspace, Limits()), listener)
    finally:
        workspace.close()


def serve(
    model: Model = DEFAULT_MODEL,
    effort: Effort = DEFAULT_EFFORT,
    port: Port = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[str | None, Option(envvar="CRYPSIS_TOKEN", help="Clients send it as a bearer token.")] = None,
    threshold: Threshold = None,
    max_megabytes: Annotated[float, Option(min=0, help="Larger uploads get 413.")] = 64,
    max_megapixels: Megapixels = 250,
    max_queue: Annotated[int, Option(min=1, help="Further requests get 503.")] = 32,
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
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Simulate scribbles from masks, for research on weak labels."""
    from crypsis.annotation.simulate import simulate_folder

    print(f"Wrote {simulate_folder(masks, out, seed)} simulated scribble files to {out}")
