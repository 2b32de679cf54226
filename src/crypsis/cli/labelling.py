"""`crypsis annotate` and `crypsis review`: the page, on a folder of photos and on an output folder."""

import signal
import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from crypsis.cli.options import Device, Effort, Overrides, Port, parse_overrides
from crypsis.cli.process import keep_freed_memory_in_children
from crypsis.common.extras import installed
from crypsis.common.progress import note
from crypsis.models.registry import DEFAULT_MODEL
from crypsis.models.search_rules import DEFAULT_EFFORT

if TYPE_CHECKING:
    from crypsis.annotation.workspace import Workspace

Browser = Annotated[bool, Option(help="Open the page in a browser.")]


def annotate(
    folder: Annotated[Path, Argument(help="A folder of photos. Labels go to crypsis-labels/ inside it.")],
    model: Annotated[
        str | None,
        Option("--model", "-m", help=f"The model. By default the last good one trained here, or {DEFAULT_MODEL}."),
    ] = None,
    effort: Effort = DEFAULT_EFFORT,
    port: Port = 8765,
    device: Device = "auto",
    overrides: Overrides = None,
    browser: Browser = True,
) -> None:
    """Label photos with scribbles in the browser, and train on them."""
    from crypsis.annotation.labelled_folder import LabelledFolder
    from crypsis.annotation.workspace import Workspace
    from crypsis.inference.detector import load

    def workspace() -> Workspace:
        settings = _training_settings(model, device, overrides)
        return Workspace(LabelledFolder(folder), partial(load, device=device), model, effort, settings)

    _serve_page("Annotating", workspace, port, browser)


def review(
    out: Annotated[Path, Argument(help="An output folder of crypsis predict.")],
    model: Annotated[
        str | None, Option("--model", "-m", help="The model for strokes and training. By default that of the results.")
    ] = None,
    port: Port = 8765,
    device: Device = "auto",
    overrides: Overrides = None,
    browser: Browser = True,
) -> None:
    """Confirm, reject and correct results in the browser, estimate what was missed, and train on your verdicts."""
    from crypsis.annotation.review import Review, Updates
    from crypsis.annotation.reviewed_folder import ReviewedFolder
    from crypsis.batch.again import predict_again
    from crypsis.batch.update import report_on
    from crypsis.inference.detector import load

    def workspace() -> Review:
        settings = _training_settings(model, device, overrides)
        updates = Updates(report_on, partial(predict_again, device=device))
        return Review(ReviewedFolder(out), partial(load, device=device), updates, model, settings)

    _serve_page("Reviewing", workspace, port, browser)


def _training_settings(model: str | None, device: str, overrides: list[str] | None) -> dict[str, Any]:
    """A bad setting is refused now, and not after an hour of labelling."""
    settings = {"device": device} | parse_overrides(overrides)
    if overrides and installed("train"):
        from crypsis.training.settings import resolve_settings

        resolve_settings(None, {"model": model or DEFAULT_MODEL} | settings)
    return settings


def _serve_page(doing: str, open_workspace: Callable[[], "Workspace"], port: int, browser: bool) -> None:
    from crypsis.web.app import create_app, listen, run
    from crypsis.web.prediction import Limits

    keep_freed_memory_in_children()
    listener, address = listen("127.0.0.1", port, None)
    workspace = open_workspace()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the work ends as after Ctrl+C
    try:
        for notice in workspace.notices:
            note(notice)
        workspace.start()
        print(f"{doing} at {address} (Ctrl+C stops)", flush=True)
        if browser:
            webbrowser.open(address)
        run(create_app(workspace, Limits()), listener)
    except KeyboardInterrupt:
        pass
    finally:
        workspace.close()
