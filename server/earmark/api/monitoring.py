"""Prometheus metrics. No label holds a client's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from earmark.runtime.model import Model
from earmark_client.wire import Scores

_SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)
_MOS_BUCKETS = (1.5, 2, 2.25, 2.5, 2.75, 3, 3.25, 3.5, 3.75, 4, 4.25, 4.5)


class Monitor:
    def __init__(self, model: Model) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Info("earmark_model", "The model being served.", registry=registry).info(
            {"name": model.manifest.name, "sha256": model.manifest.sha256, "device": model.device}
        )

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"earmark_{name}", text, labels, registry=registry)

        def histogram(name: str, text: str, buckets: tuple[float, ...]) -> Histogram:
            return Histogram(f"earmark_{name}", text, buckets=buckets, registry=registry)

        self.active_streams = Gauge("earmark_active_streams", "Open streams.", registry=registry)
        self.streams = counter("streams", "Streams accepted.")
        self.uploads = counter("uploads", "Files scored.")
        self.errors = counter("errors", "Errors and refusals sent to clients.", "code")
        audio = counter("audio_seconds", "Audio scored, summed over channels.", "source")
        self.uploaded_audio, self._streamed_audio = audio.labels("upload"), audio.labels("stream")
        self._speech = counter("speech_seconds", "Streamed intervals that held speech.")
        self._issues = counter("issue_seconds", "Streamed intervals that had an issue.", "issue")
        self._mos = histogram(
            "chunk_mos", "The chunk's mos at each streamed interval of speech.", _MOS_BUCKETS
        )
        self.lag = histogram(
            "lag_seconds",
            "From reading an interval's last byte to sending its scores.",
            _SECONDS_BUCKETS,
        )
        self._batch_size = histogram("batch_size", "Steps in a batch.", (1, 2, 4, 8, 16, 64, 256))
        self._inference = histogram("inference_seconds", "Time to run a batch.", _SECONDS_BUCKETS)

    def record_batch(self, size: int, seconds: float) -> None:
        self._batch_size.observe(size)
        self._inference.observe(seconds)

    def record_scores(self, scores: Scores) -> None:
        seconds = scores.end - scores.start
        self._streamed_audio.inc(seconds)
        if scores.speech and scores.chunk:
            self._speech.inc(seconds)
            self._mos.observe(scores.chunk["mos"])
        for issue in scores.issues:
            self._issues.labels(issue).inc(seconds)
