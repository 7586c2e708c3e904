"""Our forecasts beside those that the ANCHOR paper reports."""

from collections.abc import Mapping, Sequence

from earmark_export.report.held_out import Judged, accuracy
from earmark_export.report.tables import Table, agreement

# Tao, Shi, Shim and Watanabe, Interspeech 2026, on the authors' own development set.
_PUBLISHED = {
    ("plcmos", 2): "0.865, 0.629",
    ("plcmos", 4): "0.725, 0.719",
    ("dnsmos_ovrl", 4): "0.238, 0.895",
    ("distillmos", 4): "0.183, 0.959 (UTMOS)",
}


def paper_table(held_out: Sequence[Judged], rated: Mapping[str, Sequence[Judged]]) -> Table:
    rows = [
        [
            f"`{metric}` at {seconds} s",
            published,
            *(
                accuracy(clips, "utterance", metric, seconds)
                for clips in [held_out, *rated.values()]
            ),
            agreement((clip.labels[0, seconds][metric], clip.whole[metric]) for clip in held_out),
        ]
        for (metric, seconds), published in _PUBLISHED.items()
    ]
    header = ["Forecast", "ANCHOR, on other data", "Held-out clips", *rated]
    return Table(
        "Beside the paper, whose data differ from ours (MAE, Pearson)",
        [*header, "The teacher itself on the held-out prefix"],
        rows,
    )
