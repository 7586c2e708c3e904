"""Rankings and correlations. Intervals resample items, whose clips are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from earmark.compare.study import GIVEN, LISTENERS, Clip
from earmark.measures import Array
from earmark.measures.catalogue import FAMILY_OF

# A bootstrap of fewer items is sure of differences that are not there.
LEAST_ITEMS = 5

_RANKING_DRAWS = 4000
_CORRELATION_DRAWS = 500


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None
    p: float | None = None


@dataclass(frozen=True)
class Place:
    system: str
    mean: Estimate
    tied_with: list[str]


@dataclass(frozen=True)
class Ranking:
    measure: str
    items: int
    places: list[Place]


@dataclass(frozen=True)
class Correlation:
    measure: str
    clips: int
    pearson: Estimate
    kendall: Estimate

    @property
    def strength(self) -> float:
        """Positive when the metric points the right way. A given column's way is not known."""
        value = self.pearson.value
        return abs(value) if self.measure.endswith(GIVEN) else value * direction(self.measure)


def direction(measure: str) -> int:
    return -1 if measure in FAMILY_OF and not FAMILY_OF[measure].higher_is_better else 1


def rank(clips: Sequence[Clip], measure: str) -> Ranking | None:
    """Over the items that every system has, with the same draws for all systems."""
    values = {
        (clip.item, clip.system): clip.values[measure] for clip in clips if measure in clip.values
    }
    items, systems = (list(dict.fromkeys(key[n] for key in values)) for n in (0, 1))
    table = np.array([[values.get((item, system), np.nan) for system in systems] for item in items])
    if not values or not len(table := table[np.isfinite(table).all(axis=1)]):
        return None
    counts = np.random.default_rng(0).multinomial(
        len(table), [1 / len(table)] * len(table), _RANKING_DRAWS
    )
    means = table.mean(axis=0)
    # A mean's bootstrap is too narrow for few items; this widens it to what Student's t would give.
    enough = len(table) >= LEAST_ITEMS
    widening = (
        stats.t.ppf(0.975, len(table) - 1) / 1.96 * (1 - 1 / len(table)) ** -0.5 if enough else 1
    )
    drawn = means + (counts @ table / len(table) - means) * widening
    order = np.argsort(-direction(measure) * means, kind="stable")

    def tied(one: int, other: int) -> bool:
        low, high = _interval(drawn[:, one] - drawn[:, other])
        return not enough or (low <= 1e-9 and high >= -1e-9)

    places = [
        Place(
            systems[n],
            Estimate(means[n], _interval(drawn[:, n]) if enough else None),
            [systems[other] for other in order if other != n and tied(n, other)],
        )
        for n in order
    ]
    return Ranking(measure, len(table), places)


def correlate(clips: Sequence[Clip], measure: str) -> Correlation | None:
    rated = [clip for clip in clips if measure in clip.values and LISTENERS in clip.values]
    pairs = np.array([(clip.values[measure], clip.values[LISTENERS]) for clip in rated])
    if len(rated) < 4 or not np.ptp(pairs, axis=0).all():
        return None
    items = np.array([clip.item for clip in rated])
    by_item = [pairs[items == item] for item in np.unique(items)]
    draws = np.random.default_rng(0).integers(len(by_item), size=(_CORRELATION_DRAWS, len(by_item)))
    samples = (
        [np.concatenate([by_item[n] for n in draw]).T for draw in draws]
        if len(by_item) >= LEAST_ITEMS
        else []
    )
    samples = [sample for sample in samples if np.ptp(sample, axis=1).all()]
    pearson, kendall = stats.pearsonr(*pairs.T), stats.kendalltau(*pairs.T)
    return Correlation(
        measure,
        len(rated),
        Estimate(
            pearson.statistic,
            _interval([np.corrcoef(s)[0, 1] for s in samples]) if samples else None,
            pearson.pvalue,
        ),
        Estimate(
            kendall.statistic,
            _interval([stats.kendalltau(*s).statistic for s in samples]) if samples else None,
            kendall.pvalue,
        ),
    )


def _interval(draws: Array | list[float]) -> tuple[float, float]:
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)
