"""The guard of divisors and logarithms."""

TINY = 1e-300  # stands in for zero: near the smallest float64, so that it changes no other number
