"""Controlled changes to held-out speech: those that must not matter, and those that must."""

import io
from collections.abc import Callable, Sequence
from operator import attrgetter

import numpy as np
import soundfile
from scipy import signal

from earmark.audio import SAMPLE_RATE
from earmark.samples import add_noise
from earmark.scoring.events import EventTracker
from earmark_client.wire import Event, FileChannel, Moment, Scores
from earmark_export.data import BLOCK, dsp
from earmark_export.data.dsp import Signal
from earmark_export.data.sources import NOMINAL_RMS
from earmark_export.report.scorer import Scorer, value
from earmark_export.report.tables import Table, share

_BURST = SAMPLE_RATE // 5
_NOTICED_MOS = 0.2
# As for the labels of speech. Any quieter, and the burst has fallen between two turns.
_SPEECH_RMS = NOMINAL_RMS * dsp.from_db(-20)


def at_nominal_level(source: Signal) -> Signal:
    return (source * NOMINAL_RMS / dsp.active_rms(source)).clip(-1, 1)


def clean_table(scorer: Scorer, sources: Sequence[Signal]) -> Table:
    lines: dict[str, Callable[[Signal], FileChannel]] = {
        "Clean, 16 kHz": scorer,
        "Clean, 8 kHz G.711": lambda audio: scorer(dsp.change_speed(audio, 2), 8000, "ULAW"),
        "White noise at 0 dB": lambda audio: scorer(add_noise(audio, 0)),
        "White noise at -5 dB": lambda audio: scorer(add_noise(audio, -5)),
    }
    rows = []
    for name, score in lines.items():
        results = [score(source) for source in sources]
        spread = np.nanpercentile([value(result.scores) for result in results], [5, 50, 95])
        flagged = share(m.issues for result in results for m in result.timeline if m.chunk)
        scored, raised = (share(map(ask, results)) for ask in (attrgetter("scores"), _events))
        rows.append([name, scored, *spread, flagged, raised])
    header = [
        "Line",
        "Scored",
        "`mos`, 5th percentile",
        "Median",
        "95th",
        "Chunks with an issue",
        "Clips with an event",
    ]
    return Table("Held-out sources on plain lines", header, rows)


def _events(result: FileChannel) -> list[Event]:
    tracker = EventTracker(0)
    moments = (
        Scores(**moment.model_dump(include=set(Moment.model_fields)), channel=0)
        for moment in result.timeline
    )
    return [event for scores in moments for event in tracker.update(scores)]


def inaudible_table(scorer: Scorer, clips: Sequence[Signal]) -> Table:
    def through_mp3(audio: Signal) -> FileChannel:
        file = io.BytesIO()
        wide = dsp.change_speed(audio, SAMPLE_RATE / 44_100)
        # This level gives 128 kbit/s.
        soundfile.write(
            file, wide, 44_100, format="MP3", bitrate_mode="CONSTANT", compression_level=0.65
        )
        return scorer.score_bytes(file.getvalue())

    hiss = np.random.default_rng(0).normal(0, dsp.from_db(-70), 16_480)
    changes: dict[str, Callable[[Signal], FileChannel]] = {
        "Another resampler, to 44.1 kHz": lambda audio: scorer(
            signal.resample_poly(audio, 441, 160), 44_100
        ),
        "MP3 at 128 kbit/s": through_mp3,
        "A shift of 7 samples": lambda audio: scorer(np.pad(audio, (7, 0))),
        "1.03 s of silence before": lambda audio: scorer(np.pad(audio, (16_480, 0))),
        "1.03 s of hiss at -70 dBFS before": lambda audio: scorer(np.concatenate([hiss, audio])),
        "2 s of silence after": lambda audio: scorer(np.pad(audio, (0, 2 * SAMPLE_RATE))),
    }
    # Faded, since silence beside a word cut short would be a dropout.
    clips = [
        clip * signal.windows.tukey(len(clip), 0.4 * SAMPLE_RATE / len(clip)) for clip in clips
    ]
    before = np.array([value(scorer(clip).scores) for clip in clips])
    rows = []
    for name, change in changes.items():
        moved = np.abs([value(change(clip).scores) for clip in clips] - before)
        rows.append([name, np.nanmean(moved), np.nanmax(moved), share(moved >= 0.1)])
    return Table(
        "Change in `mos` from what nobody can hear",
        ["Change", "Mean", "Largest", "0.1 or more"],
        rows,
    )


def burst_table(scorer: Scorer, sources: Sequence[Signal]) -> Table:
    """The paper's stress test: one local distortion, here 200 ms of speech lost."""
    rows = []
    clean = [scorer(source) for source in sources]
    for place, fraction in (("Early", 0.1), ("Midway", 0.4), ("Late", 0.7)):
        final, forecast, shown, gone = [], [], [], []
        for source, before in zip(sources, clean, strict=True):
            start = _loudest_burst(source, int(fraction * len(source)))
            if dsp.rms(source[start : start + _BURST]) < _SPEECH_RMS:
                continue
            damaged = source.copy()
            damaged[start : start + _BURST] = 0
            after, seconds = scorer(damaged), start / SAMPLE_RATE
            pairs = [
                (b.end - seconds, b, a)
                for b, a in zip(before.timeline, after.timeline, strict=True)
            ]
            soon = [(b, a) for since, b, a in pairs if 0 < since <= 1]
            final.append(value(after.scores) - value(before.scores))
            forecast.append(value(soon[-1][1].utterance) - value(soon[-1][0].utterance))
            shown.append(any(value(b.chunk) - value(a.chunk) > _NOTICED_MOS for b, a in soon))
            if later := [
                abs(value(b.chunk) - value(a.chunk)) for since, b, a in pairs if since >= 3
            ]:
                gone.append(not any(change > 0.1 for change in later))
        rows.append([place, np.nanmean(final), np.nanmean(forecast), share(shown), share(gone)])
    header = [
        "Place",
        "Final `mos` moves",
        "Forecast 1 s later moves",
        f"`chunk` {_NOTICED_MOS} lower within 1 s",
        "Back within 0.1 after 3 s",
    ]
    return Table("One 200 ms burst of loss in speech", header, rows)


def _loudest_burst(source: Signal, first: int) -> int:
    levels = dsp.block_rms(source[first : first + 3 * SAMPLE_RATE // 2])
    return first + BLOCK * int(np.argmax(np.convolve(levels, np.ones(_BURST // BLOCK), "valid")))
