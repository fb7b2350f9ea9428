"""Random numbers as plain functions of a key and a counter, which loops can vectorise."""

import numpy as np
from numpy import float32 as f32

from models.numerics.jit import part


@part
def bits(key: int, counter: int) -> np.uint64:
    """Return 64 random bits, by SplitMix64 (Steele, Lea and Flood 2014).

    Stored ELMs rebuild their weights from it, so it must never change."""
    z = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


@part
def uniforms(key: int, counter: int) -> tuple[f32, f32]:
    """Return two uniform draws, which are never 0 or 1."""
    word = bits(key, counter)
    high, low = np.int32(word >> np.uint64(41)), np.int32(word & np.uint64(2**23 - 1))
    return (f32(high) + f32(0.5)) * f32(2.0**-23), (f32(low) + f32(0.5)) * f32(2.0**-23)


@part
def normals(key: int, counter: int) -> tuple[f32, f32]:
    """Return two normal draws, by Box and Muller's method, with Taylor series for the half angle."""
    u, v = uniforms(key, counter)
    radius = np.sqrt(f32(-2) * log(u))
    x = f32(np.pi) * (v - f32(0.5))
    sine = cosine = f32(1)
    for k in range(12, 0, -2):
        sine = f32(1) - sine * x * x * f32(1 / (k * (k + 1)))
        cosine = f32(1) - cosine * x * x * f32(1 / (k * (k - 1)))
    sine *= x
    return radius * (cosine * cosine - sine * sine), radius * f32(2) * sine * cosine


@part
def log(x: f32) -> f32:
    """Return ln(x) to float32's precision. A call to the C library would stop a loop from vectorising."""
    word = f32(x).view(np.int32)
    exponent = np.int32(np.int32(word - 0x3F3504F3) >> 23)  # leaves a mantissa between sqrt(1/2) and sqrt(2)
    mantissa = np.int32(word - (exponent << 23)).view(f32)
    t = (mantissa - f32(1)) / (mantissa + f32(1))
    series = f32(2) + t * t * (f32(2 / 3) + t * t * (f32(2 / 5) + t * t * (f32(2 / 7) + t * t * f32(2 / 9))))
    return t * series + f32(exponent) * f32(0.6931471805599453)
