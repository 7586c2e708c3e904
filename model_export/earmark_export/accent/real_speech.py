"""People's recordings against the same with the pitch of some phrases altered."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from earmark.accent.assess import MAX_SECONDS, assess
from earmark.accent.expected import expect
from earmark.accent.model import AccentModel
from earmark.audio.files import read_loudest_channel
from earmark.batch.tables import read_table
from earmark.errors import TextMismatchError
from earmark_client.wire import AccentPhrase
from earmark_export.data import world
from earmark_export.data.dsp import Signal
from earmark_export.report.tables import Table

_DRAWS = 5
_ALTERATIONS: dict[str, Callable[[Signal], Signal]] = {
    "Upside down": lambda logs: 2 * logs.mean() - logs,
    "Backwards": lambda logs: logs[::-1],
    "Flat": lambda logs: np.full_like(logs, logs.mean()),
}


def table(model: AccentModel, folder: Path) -> Table:
    """Both sides pass through WORLD. Each draw alters a third of the phrases."""
    recordings, rows = read_table(folder / "transcripts.csv", ["file", "text"]), []
    for recording in recordings:
        audio = read_loudest_channel(recording.path("file"), MAX_SECONDS)
        expected, voice = expect(recording.text("text")), world.analyse(audio)
        as_recorded = assess(model, audio, expected)
        unaltered = assess(model, world.synthesise(voice), expected).score
        rng, phrases, cells = np.random.default_rng(0), as_recorded.phrases, []
        for alter in _ALTERATIONS.values():
            draws = (rng.permutation(len(phrases))[: -(-len(phrases) // 3)] for _ in range(_DRAWS))
            altered = (_altered(voice, [phrases[n] for n in draw], alter) for draw in draws)
            scores = np.array([assess(model, clip, expected).score for clip in altered])
            cells.append(f"{scores.mean():.2f}, {(scores < unaltered).sum()}")
        refused = 0
        for other in recordings:
            try:
                assess(model, audio, expect(other.text("text")))
            except TextMismatchError:
                refused += 1
        others = f"{refused} of {len(recordings) - 1}"
        rows.append([recording.path("file").stem, as_recorded.score, unaltered, *cells, others])
    return Table(
        f"People, with a third of the phrases altered (mean score; draws of {_DRAWS} scored lower)",
        ["Recording", "As recorded", "Through WORLD", *_ALTERATIONS, "Others' texts refused"],
        rows,
    )


def _altered(
    voice: world.Voice, phrases: list[AccentPhrase], alter: Callable[[Signal], Signal]
) -> Signal:
    pitch, seconds = voice.pitch.copy(), np.arange(len(voice.pitch)) * world.FRAME_MS / 1000
    for phrase in phrases:
        if (inside := (pitch > 0) & (seconds >= phrase.start) & (seconds < phrase.end)).any():
            pitch[inside] = np.exp(alter(np.log(pitch[inside])))
    return world.synthesise(voice._replace(pitch=pitch))
