"""The browser page. Its files hold no data, so they need no key."""

from importlib.resources import files

from fastapi import APIRouter, Response

from earmark.errors import NotFoundError

router = APIRouter(include_in_schema=False)

_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_FILES = {
    file.name: file
    for file in files("earmark_web").iterdir()
    if file.name.rpartition(".")[2] in _TYPES
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@router.get("/")
def index() -> Response:
    return asset("index.html")


@router.get("/web/{name}")
def asset(name: str) -> Response:
    if name not in _FILES:
        raise NotFoundError("the page has no such file")
    return Response(_FILES[name].read_bytes(), 200, _HEADERS, _TYPES[name.rpartition(".")[2]])
