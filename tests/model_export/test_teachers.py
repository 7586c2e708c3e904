"""The one-pass teachers against the exact metrics, run on each span alone."""

import numpy as np
import pytest
from support import RATE

from earmark.measures.catalogue import FAMILY_OF
from earmark.measures.weights import DEFAULT_FOLDER
from earmark.samples import add_noise, speech
from earmark_export.teachers.base import Recording
from earmark_export.teachers.table import Panel

SOURCE = speech()[: 10 * RATE]

pytestmark = pytest.mark.skipif(
    bool(FAMILY_OF["distillmos"].remedy(DEFAULT_FOLDER)), reason="needs distillmos"
)


@pytest.fixture(scope="module")
def panel():
    return Panel([add_noise(SOURCE, snr) for snr in (5, 20, 60)])


# DNSMOS also hears the seam where it repeats a short clip, which the teachers leave out.
@pytest.mark.parametrize(
    ("name", "seconds"),
    [("dnsmos_sig", 9.05), ("dnsmos_p808", 9.05), ("plcmos", 3), ("distillmos", 5)],
)
def test_one_pass_matches_the_span_alone(panel, name, seconds):
    audio, end = add_noise(SOURCE, 25), int(seconds * RATE)
    (rater,) = (rater for teacher, rater in panel.raters.items() if name in teacher.columns)
    exact = np.atleast_1d(FAMILY_OF[name].load(DEFAULT_FOLDER)(audio[:end]))
    assert rater(Recording(audio), [(0, end)])[0, : len(exact)] == pytest.approx(exact, abs=0.15)


def test_silence_has_no_reference_scores(panel):
    scores = panel.rate(Recording(0 * SOURCE, SOURCE, np.arange(len(SOURCE))), [(0, 2 * RATE)])
    assert np.isnan([scores[name][0] for name in ("pesq", "stoi", "si_snr")]).all()
