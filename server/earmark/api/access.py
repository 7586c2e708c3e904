"""Who may connect: API keys, Twilio's signature, and without keys, no other site's page."""

import base64
import hmac
import ipaddress
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from earmark.api.service import service_of
from earmark.errors import ForbiddenError, UnauthorisedError
from earmark.settings import Settings

KEY_PARAMETERS = ("api_key", "token")
KEY_SUBPROTOCOL = "token"


def is_key(settings: Settings, offered: Iterable[str]) -> bool:
    candidates = [text.encode(errors="replace") for text in offered]
    return any(
        hmac.compare_digest(key.encode(), candidate)
        for key in settings.api_keys
        for candidate in candidates
    )


def offered_keys(connection: HTTPConnection) -> Iterator[str]:
    headers = connection.headers
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            yield from filter(None, base64.b64decode(credentials).decode().split(":", 1))
    elif credentials or scheme:
        yield credentials.strip() or scheme
    if KEY_SUBPROTOCOL in (subprotocols := connection.scope.get("subprotocols", ())):
        yield from subprotocols
    places = (
        (headers, ("x-api-key", "x-telnyx-streaming-auth-token")),
        (connection.query_params, KEY_PARAMETERS),
        (connection.path_params, ("key",)),
    )
    yield from (place[name] for place, names in places for name in names if name in place)


async def require_access(connection: HTTPConnection) -> None:
    settings = service_of(connection).settings
    if not settings.api_keys:
        check_site(connection, settings)
    elif not is_key(settings, offered_keys(connection)):
        raise UnauthorisedError("a valid API key is needed, as `Authorization: Bearer KEY`")


def check_site(connection: HTTPConnection, settings: Settings, vendor: bool = False) -> None:
    """Without a key, all that stops a page on another site is where it says it is from."""
    headers = connection.headers
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    browser = "sec-fetch-site" in headers or headers.get("user-agent", "").startswith("Mozilla/")
    public = urlsplit(settings.public_url or "").netloc.lower()
    # Vendors' libraries send an Origin of their own making.
    if (
        origin is not None
        and (browser or not vendor)
        and origin.lower().partition("://")[2] not in {host, public or host}
    ):
        raise ForbiddenError("pages on other sites need an API key")
    # Another site's name can be pointed at this address, and its pages then count as our own.
    named = not _is_literal(host) and not (settings.allow_anonymous and host == public)
    if named and (not settings.allow_anonymous or browser or (origin and not vendor)):
        raise ForbiddenError(
            "to reach this server by name, set --api-key, or --allow-anonymous with --public-url"
        )


def is_signed_by_twilio(connection: HTTPConnection, settings: Settings) -> bool:
    if not (settings.twilio_auth_token and settings.public_url):
        return False
    public, secret = urlsplit(settings.public_url), settings.twilio_auth_token.encode()
    path = public.path.rstrip("/") + connection.scope["raw_path"].decode("latin-1").rstrip("/")
    query = connection.scope["query_string"].decode("latin-1")
    given = connection.headers.get("x-twilio-signature", "").encode()
    # Twilio does not say which of these spellings it signs.
    urls = (
        f"{scheme}://{host}{path}{slash}{'?' * bool(query)}{query}"
        for scheme in ("wss", "https")
        for host in {public.netloc, public.hostname, f"{public.hostname}:{public.port or 443}"}
        for slash in ("", "/")
    )
    return any(
        hmac.compare_digest(base64.b64encode(hmac.digest(secret, url.encode(), "sha1")), given)
        for url in urls
    )


def _is_literal(host: str) -> bool:
    """An address or `localhost`, which no other site can claim."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
