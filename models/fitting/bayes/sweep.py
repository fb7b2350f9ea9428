"""One Gibbs sweep over the markers, which every prior shares.

With r = x'W(e + xb) a marker's score against the residuals that leave it out, its new effect is gain * r + noise if
r^2 exceeds its bar, and otherwise zero. The prior sets those three beforehand, for all markers at once. A pass over the
plants scores a block of four markers, and takes out of the residuals the changes of the block before last. Small Gram
matrices account for the changes since. That lag lets the processor start a pass while the last draws are under way.
"""

import numpy as np
from numpy import float32 as f32

from models.fitting.bayes.packing import BLOCK
from models.fitting.bayes.state import TermState
from models.numerics.jit import part
from models.numerics.vectors import WIDTH, add_product, load, load_shifted, prefetch, spread, store, total

Four = tuple[f32, f32, f32, f32]


@part
def sweep(term: TermState, weighted_residuals: np.ndarray, weights: np.ndarray) -> None:
    codes = term.codes
    grams = term.grams
    converted = term.converted
    effects = term.effects
    gains = term.gains
    noises = term.noises
    bars = term.bars
    earlier = latest = (f32(0), f32(0), f32(0), f32(0))  # the falls in the last two blocks' effects
    for block in range(len(codes)):
        scores = _pass(codes, converted, block, earlier, weighted_residuals, weights)
        gram = grams[block]
        j = block * BLOCK
        s0, s1 = scores[0] + _dot(gram, 0, latest), scores[1] + _dot(gram, 1, latest)
        s2, s3 = scores[2] + _dot(gram, 2, latest), scores[3] + _dot(gram, 3, latest)
        a = _draw(j, s0, gram[0, 0], effects, gains, noises, bars)
        b = _draw(j + 1, s1 + gram[1, 0] * a, gram[1, 1], effects, gains, noises, bars)
        c = _draw(j + 2, s2 + gram[2, 0] * a + gram[2, 1] * b, gram[2, 2], effects, gains, noises, bars)
        d = _draw(
            j + 3, s3 + gram[3, 0] * a + gram[3, 1] * b + gram[3, 2] * c, gram[3, 3], effects, gains, noises, bars
        )
        earlier = latest
        latest = (a, b, c, d)
    _pass(codes, converted, len(codes), earlier, weighted_residuals, weights)
    _pass(codes, converted, len(codes) + 1, latest, weighted_residuals, weights)


@part
def add_weighted_values(term: TermState, target: np.ndarray, weights: np.ndarray) -> None:
    """target += WXb."""
    for block in range(len(term.codes) + 2):
        b = term.effects[max(block - 2, 0) * BLOCK :]
        due = f32(block >= 2)
        _pass(term.codes, term.converted, block, (due * b[0], due * b[1], due * b[2], due * b[3]), target, weights)


@part
def _dot(gram: np.ndarray, k: int, falls: Four) -> f32:
    return gram[k, 4] * falls[0] + gram[k, 5] * falls[1] + gram[k, 6] * falls[2] + gram[k, 7] * falls[3]


@part
def _draw(
    j: int, score: f32, length: f32, effects: np.ndarray, gains: np.ndarray, noises: np.ndarray, bars: np.ndarray
) -> f32:
    old = effects[j]
    score += length * old
    effects[j] = new = (gains[j] * score + noises[j]) * f32(score * score > bars[j])
    return old - new


@part
def _pass(
    codes: np.ndarray, converted: np.ndarray, block: int, falls: Four, residuals: np.ndarray, weights: np.ndarray
) -> Four:
    """Scores a block, after applying the falls of the block before last.

    A word shifted so that marker k is its top byte is 2^24 (x_k + x_(k-1) / 256 + ...). It is cheaper to correct four
    falls and four scores for those lower bytes than to mask them in every word. One column is kept `converted` until
    its fall is due; more would crowd the first-level cache.
    """
    own = f32(2.0**-24)
    lower = f32(2.0**-32)
    fall0, fall1 = spread(own * falls[0] - lower * falls[1]), spread(own * falls[1] - lower * falls[2])
    fall2, fall3 = spread(own * falls[2] - lower * falls[3]), spread(own * falls[3])
    score0 = score1 = score2 = score3 = zero = spread(f32(0))
    size = len(residuals)
    for plant in range(0, size, WIDTH):
        old = max(block - 2, 0) * size + plant
        new = min(block, len(codes) - 1) * size + plant
        kept = block % 2 * size + plant
        prefetch(codes, new + 1024)
        change = add_product(zero, load(converted, kept), fall0)
        change = add_product(change, load_shifted(codes, old, 16), fall1)
        change = add_product(change, load_shifted(codes, old, 8), fall2)
        change = add_product(change, load_shifted(codes, old, 0), fall3)
        residual = add_product(load(residuals, plant), change, load(weights, plant))
        store(residuals, plant, residual)
        first = load_shifted(codes, new, 24)
        store(converted, kept, first)
        score0 = add_product(score0, first, residual)
        score1 = add_product(score1, load_shifted(codes, new, 16), residual)
        score2 = add_product(score2, load_shifted(codes, new, 8), residual)
        score3 = add_product(score3, load_shifted(codes, new, 0), residual)
    a, b, c, d = total(score0), total(score1), total(score2), total(score3)
    return own * a, own * b - lower * a, own * c - lower * b, own * d - lower * c
