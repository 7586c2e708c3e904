"""Limits that an operator can change."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    max_channels: int = 250
    max_uploads: int = 64
    max_upload_mb: int = 4096
