"""One channel's running totals, in memory that does not grow with the call."""

import math
from collections import defaultdict

from earmark_client.wire import BadMoment, ChannelResult, ChannelScores, Scores

_WORST_KEPT = 5
_LASTING_SHARE = 0.1


class Tally:
    def __init__(self, chunk_seconds: float) -> None:
        self._chunk_seconds = chunk_seconds
        self._judged_seconds = 0.0
        self._issue_seconds: defaultdict[str, float] = defaultdict(float)
        self.worst: list[BadMoment] = []

    def add(self, scores: Scores, utterance_start: float) -> None:
        seconds = scores.end - scores.start
        for issue in scores.issues:
            self._issue_seconds[issue] += seconds
        if scores.chunk is None:
            return
        self._judged_seconds += seconds
        mos = scores.chunk["mos"]
        if len(self.worst) == _WORST_KEPT and mos >= self.worst[-1].mos:
            return
        # Overlapping chunks are one moment, told by the worst of them.
        start = round(max(utterance_start, scores.end - self._chunk_seconds), 3)
        if all(mos < moment.mos for moment in self.worst if moment.end > start):
            kept = [moment for moment in self.worst if moment.end <= start]
            kept.append(BadMoment(start=start, end=scores.end, mos=mos, issues=scores.issues))
            self.worst = sorted(kept, key=lambda moment: moment.mos)[:_WORST_KEPT]

    def result(self, scores: ChannelScores) -> ChannelResult:
        least = _LASTING_SHARE * self._judged_seconds
        return ChannelResult(
            **dict(scores),
            issues=[name for name, seconds in self._issue_seconds.items() if seconds >= least],
            issue_seconds={
                name: round(seconds, 3) for name, seconds in self._issue_seconds.items()
            },
        )


def combine(earlier: ChannelScores, later: ChannelScores) -> ChannelScores:
    """Two utterances as one, each weighing as much as its speech."""
    if not (earlier.scores and earlier.mos_interval and earlier.level_dbfs is not None):
        return later
    if not (later.scores and later.mos_interval and later.level_dbfs is not None):
        return earlier
    seconds = earlier.speech_seconds + later.speech_seconds

    def mean(first: float, second: float) -> float:
        return first + (second - first) * later.speech_seconds / seconds

    low, high = map(mean, earlier.mos_interval, later.mos_interval)
    return ChannelScores(
        channel=later.channel,
        speech_seconds=seconds,
        scores={name: mean(value, later.scores[name]) for name, value in earlier.scores.items()},
        mos_interval=(low, high),
        level_dbfs=10
        * math.log10(mean(10 ** (earlier.level_dbfs / 10), 10 ** (later.level_dbfs / 10))),
    )
