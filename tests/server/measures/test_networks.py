"""The measured networks against their makers' own code."""

import numpy as np
import pytest
from speechmos import dnsmos, plcmos
from support import RATE, published_distillmos

from earmark.measures import graphs
from earmark.measures.distillmos import DistillMos
from earmark.measures.dnsmos import P808, P835
from earmark.measures.plcmos import Plcmos
from earmark.runtime.session import open_session
from earmark.samples import demo_call

CALL = demo_call()


@pytest.mark.parametrize("samples", [43_210, 195_000], ids=["repeated", "three windows"])
def test_dnsmos(samples):
    audio = CALL[40_000:][:samples]
    theirs = dnsmos.run(audio, RATE)
    expected = [theirs[f"{name}_mos"] for name in ("sig", "bak", "ovrl", "p808")]
    assert [*P835()(audio), P808()(audio)] == pytest.approx(expected, abs=0.001)


def test_dnsmos_hears_the_windows_that_speechmos_skips(speech):
    spoiled = speech.copy()
    spoiled[16 * RATE :] = np.random.default_rng(0).normal(0, 0.1, len(speech) - 16 * RATE)
    assert P808()(spoiled) < P808()(speech) - 0.1


@pytest.mark.parametrize("samples", [9_000, 70_001])
def test_plcmos_is_the_mean_of_the_makers_random_raters(samples):
    audio = CALL[50_000:][:samples]
    np.random.seed(0)
    expected = plcmos.PLCMOS(embed_rounds=60).get_mos(audio)
    assert Plcmos()(audio) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("samples", [30_000, 130_000])
def test_distillmos(samples):
    audio, theirs = CALL[40_000:][:samples], published_distillmos()
    assert DistillMos()(audio) == pytest.approx(theirs(audio), abs=0.001)


def test_the_layers_that_a_card_runs_give_the_same_dnsmos(monkeypatch, speech):
    monkeypatch.setattr(graphs, "open_session", lambda graph, device: open_session(graph))
    audio = speech[: 12 * 16_000]
    assert P835("cuda")(audio) == pytest.approx(P835()(audio), abs=0.001)
