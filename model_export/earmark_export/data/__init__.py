"""Training clips: clean sources, simulated damage and storage."""

from earmark.audio import SAMPLE_RATE

BLOCK = SAMPLE_RATE // 20
"""Samples in the model's unit of time, 50 ms."""

BLOCKS_PER_SECOND = SAMPLE_RATE // BLOCK
CHUNK_BLOCKS = 2 * BLOCKS_PER_SECOND
