"""What an operator can change about a server."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from earmark.errors import InvalidParameterError
from earmark.measures.measure import Measuring
from earmark_client.wire import MAX_CHANNELS

UPLOADS_AT_ONCE = 4


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_channels: int = 250
    max_uploads: int = 64
    max_upload_mb: int = 4096
    metric_workers: int = 1
    measuring: Measuring = field(default_factory=Measuring)
    drain_seconds: float = 25

    api_keys: Sequence[str] = field(default=(), repr=False)
    allow_anonymous: bool = False
    public_url: str | None = None
    twilio_auth_token: str | None = field(default=None, repr=False)

    label_tags: Sequence[str] = ()
    max_label_values: int = 50
    log_results: bool = False
    webhook_url: str | None = field(default=None, repr=False)
    webhook_secret: str | None = field(default=None, repr=False)

    @property
    def slots(self) -> int:
        return self.max_channels + UPLOADS_AT_ONCE * MAX_CHANNELS

    def __post_init__(self) -> None:
        if self.webhook_url and not self.webhook_secret:
            raise InvalidParameterError("--webhook-url needs --webhook-secret, to sign its posts")
        if self.twilio_auth_token and not self.public_url:
            raise InvalidParameterError(
                "--twilio-auth-token needs --public-url, which Twilio signs"
            )
        _check_url("--webhook-url", self.webhook_url, "http", "https")
        _check_url("--public-url", self.public_url, "http", "https", "ws", "wss")


def _check_url(flag: str, url: str | None, *schemes: str) -> None:
    try:
        parts = urlsplit(url or "")
        valid = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if url and not valid:
        raise InvalidParameterError(f"{flag} must be a URL such as https://example.com")
