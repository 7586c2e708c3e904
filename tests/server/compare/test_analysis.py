from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from earmark.compare.statistics import correlate, rank
from earmark.compare.study import LISTENERS, Clip, Study
from earmark.compare.votes import add_votes
from earmark.errors import InvalidTableError
from earmark.measures.recordings import Files


def clips_of(measure, **systems):
    return [
        Clip(system, str(n), "", None, {measure: value})
        for system, values in systems.items()
        for n, value in enumerate(values)
    ]


def test_pairing_shows_a_small_steady_lead_but_not_a_noisy_one():
    hardness = np.linspace(1, 4, 12)
    ranking = rank(
        clips_of("pesq", a=hardness, b=hardness + 0.05, c=hardness + np.tile([0.5, -0.6], 6)),
        "pesq",
    )
    assert [(place.system, place.tied_with) for place in ranking.places] == [
        ("b", ["c"]),
        ("a", ["c"]),
        ("c", ["b", "a"]),
    ]


def test_lower_is_better_and_few_items_tell_nothing_apart():
    ranking = rank(clips_of("warpq", a=[2, 2, 2], b=[1, 1]), "warpq")
    assert ranking.items == 2
    assert [(place.system, place.tied_with) for place in ranking.places] == [
        ("b", ["a"]),
        ("a", ["b"]),
    ]


def test_correlations_match_scipy_and_lie_in_their_intervals():
    metric, noise = np.random.default_rng(0).normal(size=(2, 30))
    clips = [
        Clip("s", str(n // 3), "", None, {"pesq": x, LISTENERS: y})
        for n, (x, y) in enumerate(zip(metric, metric + noise, strict=True))
    ]
    found = correlate(clips, "pesq")
    for estimate, test in ((found.pearson, stats.pearsonr), (found.kendall, stats.kendalltau)):
        assert (estimate.value, estimate.p) == pytest.approx(tuple(test(metric, metric + noise)))
        assert estimate.interval[0] < estimate.value < estimate.interval[1]


def voted(tmp_path, items, ratings=None):
    files = Files(Path("a"), Path("b"))
    clips = [Clip(system, item, "", files) for item in "xy" for system in "AB"]
    for clip, rating in zip(clips, ratings or (), strict=False):
        clip.values[LISTENERS] = rating
    # The listener `careless` misses the reference twice, and `strict` only once.
    votes = {
        "good": [(100, 50, 20), (95, 60, 30)],
        "strict": [(89, 40, 10), (90, 50, 40)],
        "careless": [(80, 99, 99), (70, 99, 99)],
    }
    lines = [
        f"{who},{item},{system},{score}"
        for who, rows in votes.items()
        for item, row in zip(items, rows, strict=True)
        for system, score in zip(
            ("Reference", "a." if who == "strict" else "A", "B"), row, strict=True
        )
    ]
    (tmp_path / "votes.csv").write_text("\n".join(["listener,item,condition,score", *lines]))
    study = Study(clips)
    add_votes(study, tmp_path / "votes.csv")
    return study


def test_screening_drops_a_listener_who_misses_the_reference_twice(tmp_path):
    study = voted(tmp_path, "xy")
    assert [clip.values[LISTENERS] for clip in study.clips] == [45, 15, 55, 35, 94.5, 92.5]
    assert "1 of 3" in study.notes[0] and "careless" in study.notes[0]


def test_items_with_other_names_are_matched_by_their_ratings_or_refused(tmp_path):
    study = voted(tmp_path, "pq", ratings=[55, 35, 45, 15])
    assert [(clip.item, clip.values[LISTENERS]) for clip in study.clips[4:]] == [
        ("y", 94.5),
        ("x", 92.5),
    ]
    with pytest.raises(InvalidTableError, match="no clip matches the item 'p'"):
        voted(tmp_path, "pq")
