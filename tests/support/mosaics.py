"""Simulated lines that share long stretches of chromosome."""

from dataclasses import replace

import numpy as np

from models.genotypes.genotypes import Markers


def mosaics(plants=150, markers=240, ploidy=2, seed=0):
    """Inbred lines that are mosaics of eight founders, on two chromosomes whose columns are shuffled."""
    random = np.random.default_rng(seed)
    founders = random.integers(0, ploidy + 1, (8, markers)) if ploidy > 2 else 2 * random.integers(0, 2, (8, markers))
    segments = np.cumsum(random.random((plants, markers)) < 0.02, axis=1)
    sources = np.take_along_axis(random.integers(0, 8, (plants, markers)), segments, axis=1)
    order = random.permutation(markers)
    chromosomes = ["1" if column < markers // 2 else "2" for column in order]
    named = replace(Markers.named([f"m{column}" for column in order]), chromosomes=chromosomes, positions=order * 0.5)
    return founders[sources, np.arange(markers)][:, order].astype(np.int8), named


def with_gaps(calls, share, seed=1):
    return np.where(np.random.default_rng(seed).random(calls.shape) < share, -1, calls).astype(calls.dtype)
