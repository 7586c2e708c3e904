"""Client and wire types for an Earmark server."""

from earmark_client.aio import AsyncClient, AsyncStream
from earmark_client.protocol import ServerError
from earmark_client.sync import Client, Stream

__all__ = ["AsyncClient", "AsyncStream", "Client", "ServerError", "Stream"]
