"""What the traits show before any classifier: means by class, principal components, and a Kohonen map's clusters."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, Field

from models.base.record import Record, stored_as_json
from models.classification.classifiers.contract import Labelled
from models.classification.kohonen import Kohonen, nearest
from models.classification.scaling import Scaling
from models.numerics.tiny import TINY


class Cluster(BaseModel):
    cluster: int
    row: int = Field(description="Of its neuron on the map")
    column: int
    pc1: float
    pc2: float
    samples: dict[str, int] = Field(description="By class")


class Pattern(BaseModel):
    """Found without the labels."""

    variance_explained: list[float] = Field(description="By each of the first ten principal components")
    clusters: list[Cluster]
    agreement: float = Field(description="Of clusters and classes: the adjusted Rand index, 0 by chance and at most 1")


class TraitSummary(Record, tag="trait_survey"):
    ids: list[str]
    y: np.ndarray
    clusters: np.ndarray  # numbered from 1
    components: np.ndarray  # [sample, 2]
    loadings: np.ndarray  # [trait, 2]: correlations with them
    counts: np.ndarray  # [class, trait], of measured values
    means: np.ndarray
    spreads: np.ndarray
    pattern: Pattern = stored_as_json()

    @classmethod
    def of(
        cls, ids: list[str], classes: list[str], measured: Labelled, kohonen: Kohonen, progress: Callable[[float], None]
    ) -> "TraitSummary":
        """Return the summary of these samples."""
        components, loadings = _principal_components(Scaling.learn(measured.traits).apply(measured.traits))
        grid = kohonen.grid(len(classes))
        variances = components.var(axis=0)
        neurons = kohonen.neurons(components, grid, progress)
        clusters = nearest(components, neurons)
        table = np.zeros((len(grid), len(classes)), int)
        np.add.at(table, (clusters, measured.y), 1)
        pattern = Pattern(
            variance_explained=(variances / variances.sum())[:10].tolist(),
            agreement=_adjusted_rand(table),
            clusters=[
                Cluster(
                    cluster=number,
                    row=row,
                    column=column,
                    pc1=pc1,
                    pc2=pc2,
                    samples=dict(zip(classes, counts, strict=True)),
                )
                for number, (row, column), (pc1, pc2), counts in zip(
                    range(1, len(grid) + 1), grid + 1, neurons[:, :2], table, strict=True
                )
            ],
        )
        return cls(ids, measured.y, clusters + 1, components[:, :2], loadings, *_by_class(measured), pattern)


def _principal_components(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples' components, at least two, and the first two's loadings. Each one's largest loading is positive."""
    centred = np.pad(standard - standard.mean(axis=0), [(0, 0), (0, standard.shape[1] == 1)])
    _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1))
    loadings = axes[:2].T * lengths[:2] / np.maximum(np.linalg.norm(centred, axis=0), TINY)[:, None]
    return centred @ axes.T, loadings[: standard.shape[1]]


def _by_class(measured: Labelled) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The counts, means and standard deviations of the measured values, each as [class, trait]."""
    members = np.eye(measured.classes)[measured.y].T
    counts = members @ ~np.isnan(measured.traits)
    means = members @ np.nan_to_num(measured.traits) / np.where(counts > 0, counts, np.nan)
    squares = members @ np.nan_to_num(measured.traits - means[measured.y]) ** 2
    return counts.astype(int), means, np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan))


def _adjusted_rand(table: np.ndarray) -> float:
    """The adjusted Rand index of a table of counts (Hubert and Arabie 1985).

    >>> _adjusted_rand(np.array([[0, 5], [5, 0]]))
    1.0
    """
    both, rows, columns, every = ((n * (n - 1.0)).sum() for n in (table, table.sum(1), table.sum(0), table.sum()))
    chance = rows * columns / every
    return float((both - chance) / ((rows + columns) / 2 - chance))
