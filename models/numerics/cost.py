"""Rough estimates of time and memory, made before the work starts. Times err low, so that no real job is refused."""

from dataclasses import dataclass

FLOPS = 5e10  # of one core's matrix products in float64. Those in float32 count half


@dataclass(frozen=True)
class Sizes:
    samples: int
    inputs: int  # markers or traits
    classes: int = 1
    environments: int = 1  # that are fitted jointly. `samples` still counts plants
    traits: int = 1

    @property
    def columns(self) -> int:
        return self.environments * self.traits


@dataclass(frozen=True)
class Cost:
    """Time and memory. A sum is of steps that run one after the other.

    >>> 2 * Cost(1, 100) + Cost(3, 50)
    Cost(seconds=5, bytes=100)
    """

    seconds: float = 0  # of one core
    bytes: float = 0  # at the peak

    def __add__(self, later: "Cost") -> "Cost":
        """One after the other."""
        return Cost(self.seconds + later.seconds, max(self.bytes, later.bytes))

    def __rmul__(self, times: float) -> "Cost":
        return Cost(times * self.seconds, self.bytes)

    def beside(self, other: "Cost") -> "Cost":
        """Return the cost of both, when they are in memory at once."""
        return Cost(self.seconds + other.seconds, self.bytes + other.bytes)
