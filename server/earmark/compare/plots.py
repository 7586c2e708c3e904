"""The report's plots, as images that a page can hold inline."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from earmark.compare.statistics import Correlation, Ranking
from earmark.compare.study import LISTENERS, Clip

_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_COLUMNS = 4


def _colours(systems: Sequence[str]) -> dict[str, str]:
    return {system: f"C{n % 10}" for n, system in enumerate(systems)}


def _inline(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


@matplotlib.rc_context(_STYLE)
def against_bit_rate(ranking: Ranking, kbps: Mapping[str, float], systems: Sequence[str]) -> str:
    """Systems without a bit rate, such as anchors, are level lines."""
    figure = Figure((9.6, 4), layout="constrained")
    axes, colours, handles = figure.subplots(), _colours(systems), []
    for place in ranking.places:
        mean, colour = place.mean.value, colours[place.system]
        low, high = place.mean.interval or (mean, mean)
        if place.system in kbps:
            spread = [[max(0, mean - low)], [max(0, high - mean)]]
            handles.append(
                axes.errorbar(
                    kbps[place.system], mean, spread, fmt="o", color=colour, capsize=3
                ).lines[0]
            )
        else:
            handles.append(axes.axhline(mean, color=colour, linestyle="--", linewidth=1))
    axes.set(
        xscale="log", xlabel="kbit/s", ylabel=ranking.measure, xticks=sorted(set(kbps.values()))
    )
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(
        handles,
        [place.system for place in ranking.places],
        loc="outside right upper",
        frameon=False,
    )
    return _inline(figure)


@matplotlib.rc_context(_STYLE)
def against_ratings(
    clips: Sequence[Clip], correlations: Sequence[Correlation], systems: Sequence[str]
) -> str:
    rows = math.ceil(len(correlations) / _COLUMNS)
    figure = Figure((9.6, 0.6 + 2.2 * rows), layout="constrained")
    handles = {}
    for n, correlation in enumerate(correlations):
        axes, measure = figure.add_subplot(rows, _COLUMNS, n + 1), correlation.measure
        for system, colour in _colours(systems).items():
            values = [
                c.values
                for c in clips
                if c.system == system and {measure, LISTENERS} <= c.values.keys()
            ]
            if values:
                handles[system] = axes.scatter(
                    [v[measure] for v in values], [v[LISTENERS] for v in values], 10, colour
                )
        axes.set(
            xlabel=f"{measure} (r = {correlation.pearson.value:.2f})",
            ylabel="" if n % _COLUMNS else LISTENERS,
        )
    figure.legend(
        handles.values(), handles.keys(), loc="outside upper center", ncols=_COLUMNS, frameon=False
    )
    return _inline(figure)
