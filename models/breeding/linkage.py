"""Markers along one line, on which a gamete's alleles d Morgans apart correlate by R = exp(-2d) (Haldane 1919)."""

from dataclasses import dataclass

import numpy as np

from models.numerics.jit import kernel

UNLINKED = 1000.0  # Morgans between chromosomes, and around a marker with no place
PHASE_MEMORY = 0.1  # Morgans, over which earlier calls count toward a guess of phase
WEAKEST_LINK = 1e-6  # a weaker one tells nothing of a phase


@dataclass(frozen=True)
class Linkage:
    """Markers along one line. A place is a marker's position in that order."""

    order: np.ndarray  # the marker at each place
    morgans: np.ndarray  # ascending

    @classmethod
    def of(cls, chromosomes: np.ndarray, centimorgans: np.ndarray) -> "Linkage":
        """Return the linkage of markers at these positions. One that is not on the map has NaN."""
        order = np.lexsort((centimorgans, chromosomes))
        steps = np.diff(centimorgans[order], prepend=np.nan) / 100
        steps[1:][chromosomes[order][1:] != chromosomes[order][:-1]] = np.nan
        return cls(order, np.nan_to_num(steps, nan=UNLINKED).cumsum())

    def links(self, rate: float) -> np.ndarray:
        """Return exp(-rate * d), for the distance d from each place to the one before."""
        return np.exp(-rate * np.diff(self.morgans, prepend=-np.inf))

    def root_times(self, by_place: np.ndarray, power: int = 1) -> np.ndarray:
        """Return F, where F'F = X'RX with each element of R raised to `power`. R is Markov, so the time is linear."""
        links = self.links(2 * power)
        sums = np.array(by_place, np.float32, order="C")
        _accumulate(sums, links.astype(np.float32))
        sums *= np.sqrt(1 - np.append(links[1:], 0) ** 2).astype(np.float32)[:, None]
        return sums

    def guess_phases(self, heterozygous: np.ndarray, phases: np.ndarray, relatives: np.ndarray) -> np.ndarray:
        """Return the phases, with the unknown ones guessed.

        A heterozygous call joins the haplotype whose nearby alleles go with it in `relatives`.
        All are [place, plant]. A phase is one haplotype less the other, and the relatives' calls are centred.
        """
        heterozygous = np.ascontiguousarray(heterozygous)
        phases = np.array(phases, np.float32, order="C")
        if np.count_nonzero(phases) < np.count_nonzero(heterozygous):
            links = self.links(1 / PHASE_MEMORY).astype(np.float32)
            _follow(phases, heterozygous, np.ascontiguousarray(relatives, np.float32), links * (links > WEAKEST_LINK))
        return phases


@kernel
def _accumulate(sums: np.ndarray, links: np.ndarray) -> None:
    for place in range(1, len(sums)):
        for plant in range(sums.shape[1]):
            sums[place, plant] += links[place] * sums[place - 1, plant]


@kernel
def _follow(phases: np.ndarray, heterozygous: np.ndarray, relatives: np.ndarray, links: np.ndarray) -> None:
    """A plant's `likeness` says how much each relative has lately resembled its first haplotype over its second."""
    plants = phases.shape[1]
    others = relatives.shape[1]
    likeness = np.zeros((plants, others), np.float32)
    fading = np.zeros(plants, np.float32)
    for place in range(len(phases)):
        for plant in range(plants):
            fading[plant] *= links[place]
            if not heterozygous[place, plant]:
                continue
            if phases[place, plant] == 0:
                agreement = np.float32(0)
                for other in range(others):
                    agreement += likeness[plant, other] * relatives[place, other]
                phases[place, plant] = -1 if agreement < 0 else 1
            kept = fading[plant]
            phase = phases[place, plant]
            fading[plant] = 1
            for other in range(others):
                likeness[plant, other] = kept * likeness[plant, other] + phase * relatives[place, other]
