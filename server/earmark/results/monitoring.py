"""Prometheus metrics. Only the tags that the operator lists become labels, and only so many."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TypeVar

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    disable_created_metrics,
)

from earmark.runtime.model import Model
from earmark_client.wire import Event, Message, Scores

OVERFLOW = "other"
MOST_TAG_COMBINATIONS = 200

_SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)
_MOS_BUCKETS = (1.5, 2, 2.5, 3, 3.25, 3.5, 3.75, 4, 4.25, 4.5)
_OTHER_BUCKETS = {"stoi": (0.5, 0.7, 0.8, 0.9, 0.95, 0.98), "si_snr": (0, 5, 10, 15, 20, 30)}

Labels = tuple[str, ...]
Value = TypeVar("Value")

disable_created_metrics()


def label_name(tag: str) -> str:
    return "tag_" + re.sub(r"[^a-zA-Z0-9_]", "_", tag)


class Monitor:
    def __init__(self, model: Model, tags: Sequence[str], most_values: int) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Info("earmark_model", "The model being served.", registry=registry).info(
            {"name": model.manifest.name, "sha256": model.manifest.sha256, "device": model.device}
        )
        self._values: dict[str, set[str]] = {tag: set() for tag in tags}
        self._combinations: set[Labels] = set()
        self._most_values = most_values
        call = ("source", *map(label_name, tags))

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"earmark_{name}", text, labels, registry=registry)

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"earmark_{name}", text, registry=registry)

        def histogram(name: str, text: str, buckets: Sequence[float], *labels: str) -> Histogram:
            return Histogram(f"earmark_{name}", text, labels, buckets=buckets, registry=registry)

        self.active_streams = gauge("active_streams", "Calls being scored.")
        self.active_channels = gauge("active_channels", "Their channels.")
        self.channel_limit = gauge("channel_limit", "The most channels that this replica admits.")
        self.streams = counter("streams", "Calls accepted.", *call)
        self.uploads = counter("uploads", "Files scored.")
        self.errors = counter("errors", "Errors and refusals.", "code")
        self.discarded = counter("discarded_streams", "Vendors' calls read but not scored.", "code")
        self.deliveries = counter("deliveries", "Events and summaries sent on.", "to", "outcome")
        self.audio = counter("audio_seconds", "Audio scored, summed over channels.", "source")
        self._speech = counter("speech_seconds", "Live intervals that held speech.", *call)
        self._issues = counter(
            "issue_seconds",
            "Live intervals with an issue; but for dead air, only speech.",
            *call,
            "issue",
        )
        self._events = counter("events", "Problems that started.", *call, "name")
        self._quality = {
            name: histogram(
                f"chunk_{name}",
                f"The chunk's {name} at each live interval of speech.",
                _OTHER_BUCKETS.get(name, _MOS_BUCKETS),
                *call,
            )
            for name in model.manifest.metrics
        }
        self._child = cache(Counter.labels)  # looking one up costs more than counting
        self._quality_of: dict[Labels, list[tuple[str, Histogram]]] = {}
        self.lag = histogram(
            "lag_seconds", "From reading an interval's last byte to its scores.", _SECONDS_BUCKETS
        )
        self._batch_size = histogram("batch_size", "Steps in a batch.", (1, 2, 4, 8, 16, 64, 256))
        self._inference = histogram("inference_seconds", "Time to run a batch.", _SECONDS_BUCKETS)

    def record_batch(self, size: int, seconds: float) -> None:
        self._batch_size.observe(size)
        self._inference.observe(seconds)

    def record_start(self, source: str, tags: Mapping[str, str]) -> Labels:
        """Returns the call's labels."""
        values = tuple(
            _admit(seen, tags.get(tag, ""), self._most_values) or OVERFLOW if tags.get(tag) else ""
            for tag, seen in self._values.items()
        )
        labels = (
            source,
            *(
                _admit(self._combinations, values, MOST_TAG_COMBINATIONS)
                or [OVERFLOW] * len(values)
            ),
        )
        self.streams.labels(*labels).inc()
        if labels not in self._quality_of:
            self._quality_of[labels] = [(n, h.labels(*labels)) for n, h in self._quality.items()]
        return labels

    def record(self, message: Message, labels: Labels) -> None:
        if isinstance(message, Event) and message.state == "started":
            self._events.labels(*labels, message.name).inc()
        if not isinstance(message, Scores):
            return
        seconds = message.end - message.start
        self._child(self.audio, labels[0]).inc(seconds)
        if message.speech and message.chunk:
            self._child(self._speech, *labels).inc(seconds)
            for name, histogram in self._quality_of[labels]:
                histogram.observe(message.chunk[name])
        # Only during speech, so that their share of the speech is at most 1.
        for issue in message.issues if message.speech or not message.chunk else ():
            self._child(self._issues, *labels, issue).inc(seconds)


def _admit(seen: set[Value], value: Value, most: int) -> Value | None:
    if len(seen) < most:
        seen.add(value)
    return value if value in seen else None
