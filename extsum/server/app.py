"""The HTTP routes, and the limits on what they take."""

import asyncio
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from fastapi_offline import FastAPIOffline
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from extsum import __version__
from extsum.common.errors import UserError, note
from extsum.output.page import TEMPLATES
from extsum.server.lanes import Lane
from extsum.server.orders import FileOrder, TextOrder, file_order, text_order

MAX_BODY = 20_000_000
_SMALL_TEXT, _SMALL_FILE = 100_000, 1_000_000  # bytes
_BODY_SECONDS = 60
_TOO_LARGE = f"a body may have {MAX_BODY:,} bytes at most"
_PAGE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; "
    "img-src data:"
)


@dataclass(frozen=True)
class Lanes:
    """Each has its own processes, so that no large document holds up a small one."""

    texts: Lane
    files: Lane  # a small file may still unpack to much, or crash its parser
    large: Lane

    def choose(self, size: int, is_file: bool) -> Lane:
        if size > (_SMALL_FILE if is_file else _SMALL_TEXT):
            return self.large
        return self.files if is_file else self.texts


def _described(needs_token: bool) -> dict[str, Any]:
    """The route reads its body itself, to refuse early and to take two kinds, so this says how."""
    form = FileOrder.model_json_schema() | {"required": ["file"]}
    form["properties"] = {"file": {"type": "string", "format": "binary"}} | form["properties"]
    example = {"text": "The bridge closed on Monday. It reopens in May.", "sentences": 1}
    content = {
        "application/json": {"schema": TextOrder.model_json_schema(), "example": example},
        "multipart/form-data": {"schema": form},
    }
    meanings = {
        "200": "A row as in JSONL; for `texts` or a table, a list of them",
        "400": "The form cannot be read",
        "401": "The token is missing or wrong",
        "408": f"The body took more than {_BODY_SECONDS} seconds",
        "413": _TOO_LARGE.capitalize(),
        "422": "Bad input; `detail` names the cause",
        "503": "The server is busy",
    }
    return {
        "requestBody": {"required": True, "content": content},
        "responses": {status: {"description": text} for status, text in meanings.items()},
        "security": [{"token": []}] * needs_token,
    }


def _brief(message: str) -> str:
    """It may quote a long value in its middle, or half of a character."""
    short = message if len(message) < 1000 else f"{message[:300]} ... {message[-300:]}"
    return short.encode(errors="replace").decode()


async def _body(request: Request) -> bytes:
    parts, size = [], 0
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for part in request.stream():
                parts.append(part)
                if (size := size + len(part)) > MAX_BODY:
                    raise HTTPException(413, _TOO_LARGE)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not come within {_BODY_SECONDS} seconds") from None
    return b"".join(parts)


async def _form(request: Request, body: bytes) -> tuple[str, bytes, dict[str, str]]:
    """The file's name and content, and the other fields."""

    async def replay() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    async with Request(request.scope, replay).form(max_files=1, max_fields=50) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            raise UserError("form: send the document as a file, in a field named file")
        fields = {name: text for name, text in form.items() if isinstance(text, str)}
        return file.filename or "", await file.read(), fields


def create_app(lanes: Lanes, token: str | None, tokenizer: str | None) -> FastAPI:
    app = FastAPIOffline(title="extsum", version=__version__, redoc_url=None)
    page = TEMPLATES.get_template("server/page.html").render(token=bool(token), limit=MAX_BODY)
    script = Path(__file__).with_name("page.js").read_bytes()
    expected = f"Bearer {token}".encode()

    @app.post("/summarize", openapi_extra=_described(bool(token)))
    async def summarize(request: Request) -> Response:
        """Summarize text, or an uploaded file."""
        headers = request.headers
        given = headers.get("authorization", "").encode("latin-1")
        if token and not secrets.compare_digest(given, expected):
            raise HTTPException(
                401, "the token is missing or wrong", {"WWW-Authenticate": "Bearer"}
            )
        size = int(headers.get("content-length", MAX_BODY))  # a body in chunks may be any size
        if size > MAX_BODY:
            raise HTTPException(413, _TOO_LARGE)
        is_file = headers.get("content-type", "").lower().startswith("multipart/")
        as_html = headers.get("accept") == "text/html"  # as the page asks
        lane = lanes.choose(size, is_file)
        try:
            with lane.admitted():
                body = await _body(request)
                if is_file:
                    order = file_order(*await _form(request, body), as_html, tokenizer)
                else:
                    order = text_order(body, as_html, tokenizer)
                answer = await lane.answer(order, len(body))
        except UserError as error:
            raise HTTPException(422, _brief(str(error))) from None
        except RuntimeError as error:
            note(f"A request failed: {error}")
            raise HTTPException(500, "extsum failed on this request") from None
        return Response(answer, media_type="text/html" if as_html else "application/json")

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model has loaded."""
        return {"status": "ok", "version": __version__}

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.get("/page.js", include_in_schema=False)
    async def page_script() -> Response:
        return Response(script, media_type="text/javascript")

    if token:
        scheme = {"type": "http", "scheme": "bearer"}
        app.openapi().setdefault("components", {})["securitySchemes"] = {"token": scheme}
    return app
