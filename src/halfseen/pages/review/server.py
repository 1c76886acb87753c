"""`review`: the page and its server, which answers only to this machine's browser, and only with the token."""

import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Unpack

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from pydantic import BaseModel

from halfseen.core.errors import InputError, Problems
from halfseen.extraction.inputs import InputOptions, Inputs
from halfseen.formats.annotations import check_labelled
from halfseen.formats.discovery import Place, Places
from halfseen.formats.model_card import model_output
from halfseen.formats.outputs import expanded
from halfseen.formats.video import Video
from halfseen.pages.footage import copy_for_browser
from halfseen.pages.plots import COLOURS
from halfseen.pages.review.label_file import LabelFile, Row
from halfseen.pages.review.suggestions import Suggester
from halfseen.pages.templates import render

HOST = "127.0.0.1"
MOST_BODY_BYTES = 4_000_000
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Edit(BaseModel):
    remove: list[Row]
    add: list[Row]


def review(
    videos: Places,
    labels: Place,
    *,
    model: Place | None = None,
    output: Place | None = None,
    epochs: int | None = None,
    labelled: str | None = None,
    port: int = 0,
    browser: bool = True,
    overwrite: bool = False,
    **inputs: Unpack[InputOptions],
) -> None:
    """Label and correct in the browser. It serves the page until it is interrupted.

    Args:
        videos: Videos, or folders of them.
        labels: The .csv, .tsv or .xlsx to edit. It is made if it is new.
        model: The folder of a model that gives the first suggestions.
        output: The folder in which retraining saves its model; by default, one beside `labels`. The model that was
            there is kept in `earlier/`.
        epochs: Passes over the labelled footage. By default, chosen from its length.
        labelled: "all" if time without a label was watched and is empty, "part" if it is unknown. It is about rows that
            the page did not make.
        port: The port on this machine. With 0, any that is free.
        browser: Open the page in the browser.
        overwrite: Replace a model in `output` that `review` did not write, or that was changed since.
        inputs: Other streams and how to read them: see `InputOptions`.
    """
    check_labelled(labelled)
    given = Inputs(videos, **inputs)
    problems = Problems()
    path = expanded(labels)
    by_name = {source.given.name: source.video for source in given.sources(problems) if source.video}
    problems.raise_any()
    if not by_name:
        raise InputError("there is nothing to watch; give videos")
    target = model_output(output or path.with_name(f"{path.stem}-model"), "review", overwrite)
    file = LabelFile(path, given.context)
    suggester = Suggester({"videos": videos, **inputs}, target, epochs)
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"the port {port} cannot be used; choose another, or leave --port out") from error
    with listener, tempfile.TemporaryDirectory(prefix="halfseen-review-") as copies:
        if model is not None:
            suggester.start_from(expanded(model))
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(24)
        app = _app(by_name, file, suggester, Path(copies), labelled)
        app.middleware("http")(_guard(port, token))
        print(f"Reviewing at {(address := f'http://{HOST}:{port}/?token={token}')} (Ctrl-C stops it)", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)).run([listener])


def _guard(port: int, token: str) -> Callable[[Request, Callable[[Request], Awaitable[Response]]], Awaitable[Response]]:
    hosts = {f"{HOST}:{port}", f"localhost:{port}"}

    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        host = request.headers.get("host")
        headers = request.headers
        if host not in hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"detail": "Only this machine's own page is answered."}, 403)
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
            return JSONResponse({"detail": "Open the whole address that `halfseen review` printed."}, 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return JSONResponse(
                {"detail": f"A request may hold {MOST_BODY_BYTES:,} bytes, and must say how many."}, 413
            )
        response = await answer(request)
        response.headers.update(HEADERS)
        return response

    return guard


def _app(
    by_name: dict[str, Video], file: LabelFile, suggester: Suggester, copies: Path, labelled: str | None
) -> FastAPI:
    app = FastAPI(openapi_url=None)
    copying = threading.Lock()
    videos = [*by_name.values()]
    durations_s = {name: one.duration_s for name, one in by_name.items()}
    for kind in (InputError, OSError):
        app.add_exception_handler(kind, lambda _, error: JSONResponse({"detail": str(error)}, 409))

    @app.get("/", response_class=HTMLResponse)
    def page() -> str:
        listed = [
            {"name": name, "duration": one.duration_s, "fps": one.fps, "clock": None} for name, one in by_name.items()
        ]
        return render(
            "review.html", title=file.path.name, data={"videos": listed, "colours": COLOURS, "media": "video/"}
        )

    @app.get("/video/{number}")
    def video(number: int) -> FileResponse:
        if not 0 <= number < len(videos):
            raise HTTPException(404)
        if videos[number].plays_in_browser:
            return FileResponse(videos[number].path)
        with copying:
            if not (copy := copies / f"{number}.mp4").exists():
                copy_for_browser(videos[number], copy)
        return FileResponse(copy)

    @app.get("/state")
    def state(version: str = "") -> dict[str, Any]:
        """Rows are sent only if they have changed since `version`."""
        now = {"version": f"{file.version()}-{suggester.round}", "job": suggester.status()}
        if now["version"] == version:
            return now
        try:
            coverage = file.annotations(durations_s, labelled).coverage
        except InputError:  # training will ask for --labelled; until then, only the rows themselves are shown
            coverage = {}
        checked = [coverage[name].tolist() if name in coverage else None for name in by_name]
        return now | {"rows": file.rows(), "checked": checked, "suggestions": suggester.rows}

    @app.post("/edit")
    def edit(change: Edit) -> dict[str, Any]:
        for row in change.add:
            if row.video not in by_name:
                raise InputError(f"{row.video!r} is not one of the videos under review.")
        file.edit(change.remove, change.add)
        return state()

    @app.post("/train")
    def train() -> dict[str, Any]:
        suggester.retrain(file.annotations(durations_s, labelled).table())
        return state()

    return app
