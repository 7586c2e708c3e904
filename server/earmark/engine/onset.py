"""Starts the model's blocks at each channel's first sound, so silence before it changes nothing."""

import numpy as np

from earmark.audio import SAMPLE_RATE, Samples

# Over dither, and over A-law's idle value of 8.
_SOUND = 10 / 32768


class OnsetAligner:
    """Arrays are frames by channels. Each goes through `listen`, any resampler, then `delay`."""

    def __init__(self, sample_rate: int, channels: int, block: int) -> None:
        self._sample_rate, self._block = sample_rate, block
        self._silent, self._frames = list(range(channels)), 0
        self._held: dict[int, Samples] = {}

    def listen(self, samples: Samples) -> Samples:
        """Mutes what precedes the first sound, where the delay can then go without a seam."""
        if not self._silent:
            return samples
        samples = samples.copy()
        for channel in tuple(self._silent):
            sounding = np.abs(samples[:, channel]) > _SOUND
            first = int(sounding.argmax()) if sounding.any() else len(samples)
            samples[:first, channel] = 0
            if first < len(samples):
                self._silent.remove(channel)
                onset = round((self._frames + first) * SAMPLE_RATE / self._sample_rate)
                self._held[channel] = np.zeros(-onset % self._block, np.float32)
        self._frames += len(samples)
        return samples

    def delay(self, samples: Samples) -> Samples:
        """By less than a block."""
        delayed = np.zeros(samples.shape, np.float32)
        for channel, held in self._held.items():
            joined = np.concatenate([held, samples[:, channel]])
            delayed[:, channel] = joined[: len(samples)]
            self._held[channel] = joined[len(samples) :].copy()
        return delayed
