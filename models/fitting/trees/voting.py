"""Stored trees on traits, whose leaves each add to one class's score."""

import numpy as np
from numpy import uint32 as u32

from models.base.record import Record, stored_as
from models.fitting.trees.nodes import LEAF, Nodes
from models.numerics.jit import kernel
from models.numerics.threads import blocks

MOST_SCORES = 2**17  # worked on at once, so that they stay in the cache


class VotingTrees(Record, tag="voting_trees"):
    intercepts: np.ndarray  # by class
    roots: np.ndarray
    features: np.ndarray = stored_as("asked")  # by node: a trait, or LEAF
    numbers: np.ndarray  # the cut, or what a leaf adds
    children: np.ndarray  # the first; a sample above the cut goes to the next node. At a leaf, the class

    @classmethod
    def of(cls, intercepts: np.ndarray, nodes: Nodes) -> "VotingTrees":
        """Return grown trees in their stored form."""
        return cls(intercepts, nodes.roots, nodes.features, nodes.numbers, nodes.children)

    def scores(self, traits: np.ndarray) -> np.ndarray:
        """Return the sum of the leaves that each sample reaches, as [sample, class]."""
        return self._walked(traits, traits[:, :0])[0]

    def leaves(self, traits: np.ndarray) -> np.ndarray:
        """Return where each sample ends in the last tree."""
        return self._walked(traits, traits[:, :0])[2]

    def classes_when_replaced(self, traits: np.ndarray, replacements: np.ndarray) -> np.ndarray:
        """Return [sample, trait]: the class when that one value is replaced."""
        classes = np.empty(traits.shape, int)
        for rows in blocks(len(traits), max(MOST_SCORES // (traits.shape[1] * len(self.intercepts)), 16)):
            scores, changes, _ = self._walked(traits[rows], replacements[rows])
            classes[rows] = (scores[:, None] + changes).argmax(axis=2)
        return classes

    def _walked(self, traits: np.ndarray, replacements: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        nodes = (
            np.require(array, None, ["C", "W"]) for array in (self.roots, self.features, self.numbers, self.children)
        )
        roots, features, numbers, children = nodes
        traits = np.require(traits, float, ["C", "W"])
        replacements = np.require(replacements, float, ["C", "W"])
        scores = np.tile(self.intercepts, (len(traits), 1))
        leaves = np.empty(len(traits), np.uint32)
        changes = np.zeros((*replacements.shape, len(self.intercepts)))
        turned = np.full(replacements.shape, -1)
        _walk(roots, features, numbers, children, traits, replacements, turned, scores, changes, leaves)
        return scores, changes, leaves


@kernel
def _walk(
    roots: np.ndarray,
    features: np.ndarray,
    numbers: np.ndarray,
    children: np.ndarray,
    traits: np.ndarray,
    replacements: np.ndarray,
    turned: np.ndarray,
    scores: np.ndarray,
    changes: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Adds to `scores`, and to `changes` [sample, trait, class] what each replacement alone would do to them.

    A replacement starts a detour at the first node of a sample's path where it goes the other way; `turned` notes the
    tree. All walkers go down a level together, without branching, so that the processor overlaps their steps.
    """
    size = len(traits)
    replacing = replacements.shape[1] > 0
    walking = np.empty(max(size, turned.size), u32)
    detours = np.empty((turned.size + 1, 3), u32)
    for root in roots:
        # Walk each sample to its leaf, noting where detours begin. `walking` lists those still on their way.
        for i in range(size):
            walking[i] = i
            leaves[i] = root
        count = size if features[root] != LEAF else 0
        begun = 0
        while count:
            left = 0
            for walker in range(count):
                sample = walking[walker]
                node = leaves[sample]
                trait = u32(features[node])
                cut = numbers[node]
                child = children[node]
                above = traits[sample, trait] > cut
                if replacing:
                    turns = (above != (replacements[sample, trait] > cut)) & (turned[sample, trait] != root)
                    turned[sample, trait] = max(turned[sample, trait], (root + 1) * turns - 1)
                    detours[u32(begun), 0] = sample
                    detours[u32(begun), 1] = trait
                    detours[u32(begun), 2] = child + 1 - above
                    begun += turns
                leaves[sample] = child + above
                walking[u32(left)] = sample
                left += features[u32(child + above)] != LEAF
            count = left
        # Cast the leaves' votes.
        for i in range(size):
            scores[i, u32(children[leaves[i]])] += numbers[leaves[i]]

        # Walk each detour to its leaf, with its one trait replaced.
        for i in range(begun):
            walking[u32(count)] = i
            count += features[detours[i, 2]] != LEAF
        while count:
            left = 0
            for walker in range(count):
                detour = walking[walker]
                sample = detours[detour, 0]
                replaced = detours[detour, 1]
                node = detours[detour, 2]
                trait = u32(features[node])
                cut = numbers[node]
                kept, other = traits[sample, trait] > cut, replacements[sample, trait] > cut
                node = u32(children[node] + (kept & (trait != replaced) | other & (trait == replaced)))
                detours[detour, 2] = node
                walking[u32(left)] = detour
                left += features[node] != LEAF
            count = left
        # Move the vote from the sample's own leaf to the detour's.
        for i in range(begun):
            sample = detours[i, 0]
            trait = detours[i, 1]
            node = detours[i, 2]
            changes[sample, trait, u32(children[leaves[sample]])] -= numbers[leaves[sample]]
            changes[sample, trait, u32(children[node])] += numbers[node]
