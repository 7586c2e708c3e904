"""Which faults a chunk audibly has, from the record of what was applied to it."""

import numpy as np

from earmark_export.data import BLOCKS_PER_SECOND, CHUNK_BLOCKS
from earmark_export.data.damage.outcome import TRACKS
from earmark_export.data.dsp import Signal

# The strength up to which a fault is absent, and from which it is audible.
FAULTS = {
    "noise": (0.02, 0.08),  # 34 and 22 dB under the speech
    "packet_loss": (0.0, 0.06),  # seconds of speech lost
    "clipping": (0.02, 0.15),  # distortion 34 and 16 dB under the speech
    "echo": (0.015, 0.1),  # 36 and 20 dB down
    "reverb": (0.05, 0.2),  # a clarity (C50) of 26 and 14 dB
    "below_wideband": (0.25, 0.45),  # ends at 6 and 4.4 kHz
    "below_narrowband": (0.53, 0.65),  # ends at 3.8 and 2.8 kHz
}
_LEAST_SPEECH_BLOCKS = 10


def chunk_faults(tracks: Signal, speech: Signal) -> Signal:
    """For the chunk ending with each block: 1 if audible, 0 if absent, NaN if in between."""
    age = np.arange(len(speech))[:, None] - np.arange(len(speech))
    spoken = (age >= 0) & (age < CHUNK_BLOCKS) & speech
    count = spoken.sum(axis=1)
    weights = spoken / count[:, None].clip(1)
    mean = dict(zip(TRACKS, (weights @ tracks).T, strict=True))
    rms = dict(zip(TRACKS, np.sqrt(weights @ tracks**2).T, strict=True))
    strengths = {
        "noise": np.hypot(rms["noise"], rms["talker"]),
        "packet_loss": mean["loss"] * count / BLOCKS_PER_SECOND,
        "clipping": rms["clipping"],
        "echo": mean["echo"],
        "reverb": mean["reverb"],
        "below_wideband": mean["lost_band"],
        "below_narrowband": mean["lost_band"],
    }
    # A suppressor hides an unknown part of the noise, and a warp's splices sound like loss.
    unclear = {
        "noise": (mean["suppressor"] > 0) & (strengths["noise"] > 0),
        "packet_loss": mean["warp"] > 0,
    }
    labels = []
    for name, (absent, audible) in FAULTS.items():
        unknown = (absent < strengths[name]) & (strengths[name] < audible)
        unknown |= unclear.get(name, False) | (count < _LEAST_SPEECH_BLOCKS)
        labels.append(np.where(unknown, np.nan, strengths[name] >= audible))
    return np.stack(labels, axis=1).astype(np.float32)
