"""The one web app: the prediction API, and with a workspace the annotation page too."""

import socket
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, JSONResponse

from crypsis.annotation.review import Review
from crypsis.annotation.workspace import Workspace
from crypsis.common.errors import CrypsisError, describe
from crypsis.data.photos import TooLargeError
from crypsis.inference.detector import Detector
from crypsis.web.guard import Guard, is_loopback
from crypsis.web.labelling import labelling_routes
from crypsis.web.prediction import Limits, prediction_routes

# Not guessed from the system: Windows' registry may call a script plain text, and browsers then refuse to run it.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
PAGE_FOLDER = Path(__file__).parent / "page"
PAGE_FILES = {
    path.relative_to(PAGE_FOLDER).as_posix(): path for path in PAGE_FOLDER.rglob("*") if path.suffix in MEDIA_TYPES
}


def create_app(source: Detector | Workspace, limits: Limits, token: str | None = None) -> FastAPI:
    """The web application: the HTTP API for a detector, or the page for a workspace."""
    # FastAPI's own docs pages load from a CDN, so ours stands in for them.
    app = FastAPI(title="Crypsis", version=version("crypsis"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)
    if isinstance(source, Workspace):
        app.include_router(labelling_routes(source))
    if not isinstance(source, Review):
        app.include_router(prediction_routes(lambda: _detector(source), limits))
    for route, name in (
        ("/", "labelling/index.html" if isinstance(source, Workspace) else "docs.html"),
        ("/docs", "docs.html"),
    ):
        app.get(route, include_in_schema=False)(_page(name))

    @app.get("/page/{name:path}", include_in_schema=False)
    def page_file(name: str) -> FileResponse:
        if name not in PAGE_FILES:
            raise HTTPException(404)
        return _page(name)()

    @app.exception_handler(CrypsisError)
    @app.exception_handler(OSError)
    def explain(_: Request, error: Exception) -> JSONResponse:
        status = 413 if isinstance(error, TooLargeError) else 400 if isinstance(error, CrypsisError) else 500
        return JSONResponse({"detail": describe(error).encode(errors="replace").decode()}, status)

    return app


def _detector(source: Detector | Workspace) -> Detector:
    return source.desk.assistant.open() if isinstance(source, Workspace) else source


def _page(name: str) -> Callable[[], FileResponse]:
    return lambda: FileResponse(
        PAGE_FILES[name], media_type=MEDIA_TYPES[Path(name).suffix], headers={"Cache-Control": "no-cache"}
    )


def listen(host: str, port: int, token: str | None) -> tuple[socket.socket, str]:
    """The socket and its address. It is opened before the model, so that a fault shows at once."""
    if not token and not is_loopback(host):
        raise CrypsisError(f"to listen on {host}, set a token: CRYPSIS_TOKEN, or --token")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise CrypsisError(f"cannot listen on {host}, port {port} ({error.strerror}); try another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serves the application on a socket from `listen`, until it is interrupted."""
    uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listener])
