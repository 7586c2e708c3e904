"""DNSMOS's first layers. Nine in ten of their activations are zero, and this skips those.

Each layer is a zero-padded 3x3 convolution and a ReLU. Frames pass through all layers one by one,
so that the work stays in the cache.
"""

from typing import Any

import numba
import numpy as np

from earmark.measures import Array

# Unsigned indices need no check for negatives, which lets the loops be vectorised.
uint32: Any = numba.uint32
_compiled = numba.njit(cache=True, fastmath=True)


def arrange(kernel: Array) -> Array:
    """From outputs, inputs, time, frequency to one row for all that an input reaches."""
    flipped = kernel[:, :, ::-1, ::-1].transpose(1, 2, 3, 0)
    return np.ascontiguousarray(flipped).reshape(kernel.shape[1], -1)


@_compiled
def convolve(image: Array, kernels: tuple[Array, ...], biases: tuple[Array, ...]) -> Array:
    """From time by frequency to time by frequency by channels."""
    frames, bins = image.shape
    padded = np.zeros((frames + 2, bins + 2), np.float32)
    padded[1:-1, 1:-1] = image
    rows = [np.empty((bins, len(bias)), np.float32) for bias in biases]
    # For each layer, the three output frames that an input frame reaches.
    sums = [np.zeros((3, (bins + 2) * len(bias)), np.float32) for bias in biases]
    result = np.empty((frames, bins, len(biases[-1])), np.float32)
    for step in range(frames + len(kernels) - 1):
        if step < frames:
            _dense_layer(padded[step : step + 3], kernels[0].reshape(9, -1), biases[0], rows[0])
        for layer in range(1, len(kernels)):
            frame = step - layer + 1
            if 0 <= frame < frames:
                _scatter(rows[layer - 1], kernels[layer], sums[layer], frame)
            if 0 <= frame <= frames:
                _complete(sums[layer][frame % 3], biases[layer], rows[layer])
        if step >= len(kernels) - 1:
            result[step - len(kernels) + 1] = rows[-1]
    return result


@_compiled
def _dense_layer(frames: Array, kernel: Array, bias: Array, row: Array) -> None:
    for bin_ in range(len(row)):
        a, b, c = frames[2, bin_ + 2], frames[2, bin_ + 1], frames[2, bin_]
        d, e, f = frames[1, bin_ + 2], frames[1, bin_ + 1], frames[1, bin_]
        g, h, k = frames[0, bin_ + 2], frames[0, bin_ + 1], frames[0, bin_]
        for i in range(uint32(len(bias))):
            total = bias[i] + a * kernel[0, i] + b * kernel[1, i] + c * kernel[2, i]
            total += d * kernel[3, i] + e * kernel[4, i] + f * kernel[5, i]
            total += g * kernel[6, i] + h * kernel[7, i] + k * kernel[8, i]
            row[bin_, i] = max(total, np.float32(0))


@_compiled
def _scatter(row: Array, kernel: Array, sums: Array, frame: int) -> None:
    channels, reach = kernel.shape
    active = np.zeros(channels + 4, np.uint32)
    values = np.zeros(channels + 4, np.float32)
    total = np.zeros(reach, np.float32)
    third = uint32(reach // 3)
    for bin_ in range(len(row)):
        count = uint32(0)
        for channel in range(uint32(channels)):
            active[count], values[count] = channel, row[bin_, channel]
            count = uint32(count + (row[bin_, channel] > 0))
        for n in range(count, count + 4):
            values[n] = 0
        # Four at a time, which quarters the loads and stores of the total.
        for n in range(0, count, 4):
            a, b, c, d = active[n], active[n + 1], active[n + 2], active[n + 3]
            u, v, w, x = values[n], values[n + 1], values[n + 2], values[n + 3]
            for i in range(uint32(reach)):
                total[i] += (
                    u * kernel[a, i] + v * kernel[b, i] + w * kernel[c, i] + x * kernel[d, i]
                )
        start = uint32(bin_ * (reach // 9))
        for offset in range(3):
            target, first = (frame + offset) % 3, uint32(offset * third)
            for i in range(third):
                sums[target, start + i] += total[first + i]
                total[first + i] = 0


@_compiled
def _complete(sums: Array, bias: Array, row: Array) -> None:
    for bin_ in range(len(row)):
        start = uint32((bin_ + 1) * len(bias))
        for i in range(uint32(len(bias))):
            row[bin_, i] = max(sums[start + i] + bias[i], np.float32(0))
    sums[:] = 0
