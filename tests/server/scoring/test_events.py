from earmark.scoring.events import EventTracker
from earmark.scoring.tally import Tally
from earmark_client.wire import Scores


def intervals(values, issues=()):
    for n, mos in enumerate(values):
        scores = mos and {"mos": mos}
        yield Scores(
            channel=0,
            start=n / 2,
            end=(n + 1) / 2,
            speech=bool(mos),
            chunk=scores,
            prefix=scores,
            utterance=scores,
            mos_interval={},
            level_dbfs=None,
            issues=list(issues),
        )


def events(values):
    tracker = EventTracker(0)
    return [(e.state, e.time) for scores in intervals(values) for e in tracker.update(scores)]


def test_a_blip_raises_nothing():
    assert events([4, 2, 4, 2, 4]) == []


def test_a_borderline_call_does_not_flap():
    assert events([4, 2, 2, 2.6, 2.7, 2.6, 2.7, 2.4, 4, 4, 4, 4]) == [
        ("started", 0.5),
        ("ended", 4),
    ]


def test_a_pause_does_not_end_a_problem():
    assert events([2, 2, *[None] * 10, 2]) == [("started", 0)]


def test_overlapping_chunks_make_one_worst_moment():
    tally = Tally(chunk_seconds=2)
    for scores in intervals([4] * 6 + [3, 2, 3] + [4] * 40 + [1.5]):
        tally.add(scores, 0)
    assert [(m.start, m.end, m.mos) for m in tally.worst[:2]] == [(23, 25, 1.5), (2, 4, 2)]
    assert [m.mos for m in tally.worst[2:]] == [4, 4, 4]


def test_an_issue_must_outlast_a_chunk_and_may_do_so_across_pauses():
    def raised(values):
        tracker = EventTracker(0)
        return [e.name for scores in intervals(values, ["echo"]) for e in tracker.update(scores)]

    assert raised([4] * 5) == []
    assert raised([4] * 3 + [None] * 8 + [4] * 3) == ["echo"]
