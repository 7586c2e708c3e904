"""What an operator can change about a server."""

from dataclasses import dataclass, field

from earmark.measures.measure import Measuring


@dataclass(frozen=True)
class Settings:
    max_channels: int = 250
    max_uploads: int = 64
    max_upload_mb: int = 4096
    metric_workers: int = 1
    measuring: Measuring = field(default_factory=Measuring)
