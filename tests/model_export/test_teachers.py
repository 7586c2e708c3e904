"""The one-pass teachers against their makers' code. Needs the `train` extra and librosa."""

import numpy as np
import pytest
import torch
from support import RATE

from earmark.samples import add_noise, lose_packets, speech

for package in ("librosa", "pesq", "transformers", "speechmos"):
    pytest.importorskip(package)

from speechmos import dnsmos, plcmos  # noqa: E402

from earmark_export.teachers.base import Recording  # noqa: E402
from earmark_export.teachers.distillmos import load_published  # noqa: E402
from earmark_export.teachers.table import Panel  # noqa: E402

SOURCE = speech()[: 9 * RATE]


@pytest.fixture(scope="module")
def panel():
    return Panel()


@pytest.mark.parametrize("damage", [add_noise, lose_packets])
def test_one_pass_matches_the_makers_on_each_span(panel, damage):
    audio, spans = damage(SOURCE), [(0, 4 * RATE), (0, len(SOURCE))]
    ours = panel.rate(Recording(audio, SOURCE, np.arange(len(audio))), spans)
    np.random.seed(0)
    for row, (start, end) in enumerate(spans):
        heard = audio[start:end]
        theirs = {f"dnsmos_{name[:-4]}": value for name, value in dnsmos.run(heard, RATE).items()}
        theirs["plcmos"] = plcmos.run(heard, RATE)["plcmos"]
        theirs["distillmos"] = load_published()(torch.from_numpy(heard)[None]).item()
        assert {name: ours[name][row] for name in theirs} == pytest.approx(theirs, abs=0.15)


def test_silence_has_no_reference_scores(panel):
    scores = panel.rate(Recording(0 * SOURCE, SOURCE, np.arange(len(SOURCE))), [(0, 2 * RATE)])
    assert np.isnan([scores[name][0] for name in ("pesq", "stoi", "si_snr")]).all()
