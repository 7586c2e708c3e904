"""The report's figure."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from earmark_export.report.held_out import FORECAST_METRICS, Judged, accuracy
from earmark_export.report.listeners import RatedClip
from earmark_export.report.scorer import value


def draw(path: Path, held_out: Sequence[Judged], rated: Mapping[str, Sequence[RatedClip]]) -> None:
    figure = Figure((4.4 * (1 + len(rated)), 4), layout="constrained")
    curve, *scatters = figure.subplots(1, 1 + len(rated), squeeze=False)[0]
    # Long clips only, so that every point describes the same ones.
    long = [clip for clip in held_out if clip.result.timeline[-1].end >= 8]
    seconds = range(1, 9)
    for metric in FORECAST_METRICS:
        curve.plot(
            seconds,
            [accuracy(long, "utterance", metric, s).pearson for s in seconds],
            "o-",
            label=metric,
        )
    curve.set(title="Forecast against the whole clip", xlabel="Seconds heard", ylabel="Pearson")
    curve.legend(fontsize=8)
    for axes, (name, clips) in zip(scatters, rated.items(), strict=True):
        for kind in sorted({clip.kind for clip in clips}):
            points = [
                (clip.rating, value(clip.result.scores)) for clip in clips if clip.kind == kind
            ]
            axes.scatter(*zip(*points, strict=True), s=14, label=kind)
        axes.set(title=name, xlabel="Listeners", ylabel="mos")
        axes.legend(fontsize=8)
    figure.savefig(path, dpi=100)
