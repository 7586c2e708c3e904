"""The one-pass teachers against the exact metrics, run on each span alone."""

import numpy as np
import pytest
from support import RATE

from earmark.measures.catalogue import FAMILY_OF
from earmark.measures.weights import DEFAULT_FOLDER
from earmark.samples import add_noise, speech
from earmark_export.teachers.base import Recordings
from earmark_export.teachers.networks import P835, DistillMos, Plcmos, RoughDistillMos
from earmark_export.teachers.table import Panel

SOURCE = speech()[: 10 * RATE]

pytestmark = pytest.mark.skipif(
    bool(FAMILY_OF["distillmos"].remedy(DEFAULT_FOLDER)), reason="needs distillmos"
)


@pytest.fixture(scope="module")
def panel():
    return Panel()


# DNSMOS would repeat a span under 9 s, which the teachers leave out. In a longer clip the
# convolutions hear a little past the span, and Distill-MOS's padding has no seam.
@pytest.mark.parametrize(
    ("name", "seconds", "more", "tolerance"),
    [
        ("dnsmos_sig", 9.05, 0, 0.02),
        ("dnsmos_sig", 9.05, RATE, 0.05),
        ("dnsmos_p808", 9.05, RATE, 0.02),
        ("plcmos", 3, 0, 0.001),
        ("plcmos", 3, RATE, 0.05),
        ("distillmos", 7.68, 0, 0.001),
        ("distillmos", 5, RATE, 0.1),
    ],
)
def test_one_pass_over_a_batch_matches_each_span_alone(panel, name, seconds, more, tolerance):
    end = int(seconds * RATE)
    clips = np.array([add_noise(SOURCE, snr)[: end + more] for snr in (25, 8)])
    (rater,) = (rater for teacher, rater in panel.raters.items() if name in teacher.columns)
    measure = FAMILY_OF[name].load(DEFAULT_FOLDER)
    exact = np.array([np.atleast_1d(measure(clip[:end])) for clip in clips])
    rated = rater(Recordings(clips), [(RATE, 3 * RATE), (0, end)])
    assert rated[:, 1, : exact.shape[1]] == pytest.approx(exact, abs=tolerance)


def test_the_rough_teacher_stays_near_the_exact_one():
    clips = Recordings(np.array([add_noise(SOURCE[-4 * RATE :], snr) for snr in (50, 25, 8)]))
    rough, exact = (load("cpu")(clips, [(0, 4 * RATE)]) for load in (RoughDistillMos, DistillMos))
    assert rough == pytest.approx(exact, abs=0.15)


@pytest.mark.parametrize("teacher", [P835, Plcmos])
def test_the_graphs_for_a_card_match_the_kernels_for_a_cpu(teacher):
    clips, spans = Recordings(add_noise(SOURCE, 20)[None, : 3 * RATE]), [(RATE, 3 * RATE)]
    rater = teacher("cpu")
    by_kernels = rater(clips, spans)
    rater._on_cpu = False
    assert rater(clips, spans) == pytest.approx(by_kernels, abs=1e-3)


def test_silence_has_no_reference_scores(panel):
    source = SOURCE[None, : 2 * RATE]
    scores = panel.rate(Recordings(0 * source, source, np.arange(2 * RATE)[None]), [(0, 2 * RATE)])
    assert np.isnan([scores[name] for name in ("pesq", "stoi", "si_snr")]).all()
