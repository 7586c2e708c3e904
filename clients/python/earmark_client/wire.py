"""Everything that crosses the wire. The server builds its messages from these types too."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

MAX_CHANNELS = 8
MAX_TAGS = 32
MAX_NAME_LENGTH = 128
MAX_TAG_LENGTH = 256
MAX_MESSAGE_BYTES = 4 * 1024 * 1024

Encoding = Literal["pcm_s16le", "pcm_f32le", "mulaw", "alaw"]
Resolution = Literal["chunk", "prefix", "utterance"]
Metrics = dict[str, float]
Bounds = tuple[float, float]

_Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH)]


class StreamOptions(BaseModel):
    """The query of `/v1/stream`, where each tag is written `tag.<name>`."""

    model_config = ConfigDict(extra="forbid")

    sample_rate: int = Field(default=16_000, ge=8_000, le=96_000)
    encoding: Encoding = "pcm_s16le"
    channels: int = Field(default=1, ge=1, le=MAX_CHANNELS)
    interval_ms: int = Field(default=500, ge=100, le=10_000)
    stream_id: _Name | None = None
    tags: dict[_Name, Annotated[str, StringConstraints(max_length=MAX_TAG_LENGTH)]] = Field(
        default={}, max_length=MAX_TAGS
    )


class Control(BaseModel):
    """A client's text message."""

    type: Literal["end_utterance", "keepalive", "close"]


class ModelInfo(BaseModel):
    name: str
    sha256: str


class Moment(BaseModel):
    """One interval of one channel. A resolution is null while it holds no speech to judge."""

    start: float
    end: float
    speech: bool = Field(description="Whether this interval holds speech.")
    chunk: Metrics | None = Field(description="The last 2 s.")
    prefix: Metrics | None = Field(description="The utterance so far.")
    utterance: Metrics | None = Field(description="A forecast for the complete utterance.")
    mos_interval: dict[Resolution, Bounds] = Field(description="80% intervals for `mos`.")
    level_dbfs: float | None = Field(description="The level of the speech in the chunk.")
    issues: list[str]


class BadMoment(BaseModel):
    start: float
    end: float
    mos: float
    issues: list[str]


class ChannelScores(BaseModel):
    channel: int
    speech_seconds: float
    scores: Metrics | None = Field(description="The model's estimates, or null without speech.")
    mos_interval: Bounds | None
    level_dbfs: float | None


class ChannelResult(ChannelScores):
    issues: list[str] = Field(description="Those present for a tenth of the speech or more.")
    issue_seconds: dict[str, float]
    measured: Metrics = Field(default={}, description="The published metrics themselves.")
    unavailable: dict[str, str] = Field(default={}, description="Why a metric was not measured.")


class FileChannel(ChannelResult):
    timeline: list[Moment]


class StreamChannel(ChannelResult):
    worst: list[BadMoment]


class Alignment(BaseModel):
    delay: float = Field(description="Seconds by which the file runs later than its reference.")
    compared_seconds: float
    sample_rate: int


class MetricInfo(BaseModel):
    name: str
    range: tuple[float, float | None]
    higher_is_better: bool
    needs_reference: bool
    band_hz: int | None = Field(description="It hears nothing above this.")
    available: bool
    remedy: str | None


class MetricList(BaseModel):
    metrics: list[MetricInfo]


class FileResult(BaseModel):
    duration: float
    sample_rate: int
    model: ModelInfo
    alignment: Alignment | None = None
    discarded_above_hz: dict[str, int] = Field(
        description="For `scores` and each measured metric that heard less than the file's band."
    )
    channels: list[FileChannel]


class AccentPhrase(BaseModel):
    text: str
    moras: list[str]
    accent: int = Field(description="Expected: the mora after which pitch falls, or 0 for none.")
    start: float
    end: float
    error_probability: float
    suspect: bool = Field(description="Whether an error is more likely than not.")


class AccentResult(BaseModel):
    score: float = Field(description="From 1, every accent wrong, to 5, none wrong.")
    duration: float
    model: ModelInfo
    reading: str = Field(description="The expected accents. Edit it and send it as `moras`.")
    accents_from: Literal["dictionary", "given", "guessed"]
    phrases: list[AccentPhrase]
    frame_seconds: float
    frames: list[float] = Field(description="The probability of an error. 0 in a pause.")
    pitch_hz: list[float | None] = Field(description="Per frame. Null where unvoiced.")


class Limits(BaseModel):
    max_message_bytes: int = MAX_MESSAGE_BYTES


class Ready(StreamOptions):
    model_config = ConfigDict(extra="ignore")

    type: Literal["ready"] = "ready"
    model: ModelInfo
    metrics: list[str]
    limits: Limits = Limits()


class Scores(Moment):
    type: Literal["scores"] = "scores"
    channel: int


class Event(BaseModel):
    type: Literal["event"] = "event"
    channel: int
    name: str
    state: Literal["started", "ended"]
    time: float


class Utterance(ChannelScores):
    type: Literal["utterance"] = "utterance"
    index: int
    start: float
    end: float


class Summary(BaseModel):
    type: Literal["summary"] = "summary"
    stream_id: str
    tags: dict[str, str]
    duration: float
    model: ModelInfo
    channels: list[StreamChannel]


class StreamInfo(Summary):
    source: str = Field(description="`stream`, or the vendor's name.")
    started_at: datetime
    live: bool
    mos: float | None = Field(description="Of the worst channel, so far.")
    mos_now: float | None = Field(description="Of the worst channel's chunk, while live.")


class StreamList(BaseModel):
    streams: list[StreamInfo]
    total: int


class Problem(BaseModel):
    code: str
    message: str


class Error(Problem):
    type: Literal["error"] = "error"


class ErrorResponse(BaseModel):
    error: Problem


Message = Ready | Scores | Event | Utterance | Summary
