import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from earmark.telephony.timeline import LONGEST_GAP_MS, Timeline


def frame(n):
    return bytes([n]) * 160


def play(frames):
    timeline = Timeline(8000, b"\xff")
    return b"".join(
        [
            *(piece for stamp, data in frames for piece in timeline.add(stamp, data)),
            *timeline.flush(),
        ]
    )


@given(
    lateness=st.lists(st.integers(0, 8), min_size=60, max_size=60),
    lost=st.sets(st.integers(1, 58), max_size=4),
    clock=st.sampled_from([(0, 20), (57, 20), (1_700_000_000_000, 20), (99_123, 160)]),
)
def test_frames_are_reordered_and_losses_become_silence(lateness, lost, clock):
    origin, step = clock
    arrivals = [n for n in np.argsort(np.arange(60) + lateness) if n not in lost]
    heard = play((origin + n * step, frame(n)) for n in arrivals)
    assert heard == b"".join(frame(255 if n in lost else n) for n in range(60))


def test_wandering_timestamps_and_repeats_change_nothing():
    frames = [(20 * n + (n % 3) * 4, frame(n)) for n in range(40)]
    assert play(frames[:30] + frames[25:]) == b"".join(map(frame, range(40)))


def test_a_track_that_begins_late_keeps_the_calls_clock():
    assert play([(2000, frame(1))]) == b"\xff" * 16_000 + frame(1)


def test_a_jump_in_the_clock_is_bounded_either_way():
    frames = [(origin + 20 * n, frame(1)) for origin in (0, 10**12, 0) for n in range(20)]
    assert len(play(frames)) == 8 * LONGEST_GAP_MS + 60 * 160
