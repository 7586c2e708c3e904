"""The vendors' routes. Closing can hang up a call, so we send nothing and never close first."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status

from earmark import errors
from earmark.api import access
from earmark.api.protocol import receive_until
from earmark.api.service import Service, service_of
from earmark.api.session import Session
from earmark.telephony import ADAPTERS
from earmark.telephony.adapter import Adapter, Audio, Parsed, Start, misspelt_options

router = APIRouter()

KEY_WAIT_SECONDS = 5

_log = logging.getLogger(__name__)


async def vendor_stream(socket: WebSocket) -> None:
    service, vendor = service_of(socket), socket.scope["route"].name
    trusted = _is_trusted(socket, vendor)
    service.drain.check()
    offered = socket.scope["subprotocols"]
    await socket.accept(offered[0] if offered else None)
    for name in misspelt_options(socket.query_params):
        _log.warning("A %s call's URL has %.64r, which is taken for a tag: a typo?", vendor, name)
    call = _VendorCall(socket, service, vendor, trusted)
    with service.drain.waiting_for_socket():
        try:
            await call.score()
        except errors.UnauthorisedError as error:
            service.monitor.errors.labels(error.code).inc()
            with suppress(WebSocketDisconnect):
                await socket.close(status.WS_1008_POLICY_VIOLATION, str(error))
        except Exception as error:
            expected = isinstance(error, errors.EarmarkError)
            service.monitor.discarded.labels(getattr(error, "code", errors.EarmarkError.code)).inc()
            _log.warning("Not scoring a %s call: %s", vendor, error, exc_info=not expected)
            await call.discard()


for name in ADAPTERS:
    for path in (f"/v1/{name}", f"/v1/{name}/", f"/v1/{name}/{{key}}"):
        router.add_api_websocket_route(path, vendor_stream, name)


def _is_trusted(socket: WebSocket, vendor: str) -> bool:
    """False if the key has yet to come, in the call's first message."""
    settings = service_of(socket).settings
    signs = vendor == "twilio" and settings.twilio_auth_token
    keys = list(access.offered_keys(socket))
    if access.is_key(settings, keys) or (signs and access.is_signed_by_twilio(socket, settings)):
        return True
    if (signs and not settings.api_keys) or (keys and settings.api_keys):
        raise errors.UnauthorisedError("the API key or signature is not valid")
    if not settings.api_keys:
        access.check_site(socket, settings, vendor=True)
    return not settings.api_keys


class _VendorCall:
    def __init__(self, socket: WebSocket, service: Service, vendor: str, trusted: bool) -> None:
        self._socket, self._service, self._vendor, self._trusted = socket, service, vendor, trusted
        self._adapter: Adapter = ADAPTERS[vendor](socket.query_params)
        self._session: Session | None = None
        self._open = True
        self._complained = False
        self._last_text = ""

    async def score(self) -> None:
        async with AsyncExitStack() as self._stack:
            async with self._service.drain.until_deadline():
                await self._await_key()
                while self._open:
                    await self._hear(await self._receive())
            await self._hear(self._adapter.flush())

    async def discard(self) -> None:
        async with self._service.drain.until_deadline():
            if self._open:
                await receive_until(self._socket, lambda _: None)

    async def _await_key(self) -> None:
        parsed: Parsed = ()
        try:
            async with asyncio.timeout(KEY_WAIT_SECONDS):
                parsed = () if self._trusted else await self._receive()
        except TimeoutError:
            pass
        except errors.UnsupportedFormatError:
            # The adapter gave up before the key. If it is there, discard the call and stay on.
            if access.is_key(self._service.settings, self._last_text.split('"')):
                raise
        keys = [key for item in parsed if isinstance(item, Start) for key in item.keys]
        if self._open and not self._trusted and not access.is_key(self._service.settings, keys):
            raise errors.UnauthorisedError("a valid API key is needed")
        await self._hear(parsed)

    async def _receive(self) -> Parsed:
        parsed = await receive_until(self._socket, self._take)
        self._open = parsed is not None
        return parsed or ()

    def _take(self, message: bytes | str) -> Parsed:
        """What is left to do, once audio that completes no interval has been put away."""
        try:
            if isinstance(message, str):
                self._last_text = message
                parsed = self._adapter.text(message)
            else:
                parsed = self._adapter.binary(message)
        except errors.InvalidMessageError as error:
            self._service.monitor.errors.labels(error.code).inc()
            if not self._complained:
                _log.warning("Skipping messages of a %s call: %s", self._vendor, error)
            self._complained = True
            return ()
        if self._session and len(parsed) == 1 and isinstance(audio := parsed[0], Audio):
            return (Audio(audio.leg, b""),) if self._session.leg(audio.leg).add(audio.data) else ()
        return parsed

    async def _hear(self, parsed: Parsed) -> None:
        for item in parsed:
            if isinstance(item, Start):
                await self._begin(item)
            elif self._session and (leg := self._session.leg(item.leg)).add(item.data):
                await self._session.score(leg)

    async def _begin(self, start: Start) -> None:
        service, options = self._service, start.options
        service.live_channels.check(options.channels * max(1, len(start.legs)))
        # A key sent under some other name must not become a tag.
        options.tags = {
            n: v
            for n, v in options.tags.items()
            if not any(key in v for key in service.settings.api_keys)
        }
        self._session = await self._stack.enter_async_context(
            Session(service, options, self._vendor)
        )
        for leg in start.legs:
            self._session.leg(leg)
