"""A model's cells, laid out as [column, plant] with zeros in the empty ones. Vectors are [vector, column, plant]."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.fitting.mixed.cells import Cells
from models.fitting.mixed.spectrum import Spectrum, product
from models.genotypes.kernels import gather

FEW_PLANTS = 1000  # up to which all of a kinship's eigenvectors are found
FEW_COLUMNS = 30  # with more, each eigenvector's block is dear, and half as many plants are few
FEW_BALANCED_PLANTS = 3000  # the same with no empty cell, where they make the fit exact
LEAST_VARIANCE = 1e-12  # of a column's squared mean, for one that does not vary


@dataclass(frozen=True)
class Grid:
    cells: Cells
    covariates: np.ndarray  # by cell, of full rank beside the columns' means
    estimable: np.ndarray  # which of the caller's covariates those are
    all_kinships: list[np.ndarray | None]  # by term, among all plants. None is the identity
    all_plants: int
    whole: "Grid | None" = None  # one with these cells and more, whose plants and eigenvectors serve here too

    @cached_property
    def plants(self) -> np.ndarray:
        """The plants that have cells. The grid has only these."""
        return self.whole.plants if self.whole else np.unique(self.cells.plant)

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's column and plant."""
        return self.cells.column, np.searchsorted(self.plants, self.cells.plant)

    def spread(self, by_cell: np.ndarray) -> np.ndarray:
        """Return values by cell, which is their last axis, on the grid."""
        values = np.zeros((*by_cell.shape[:-1], self.cells.columns, len(self.plants)))
        values[..., *self.places] = by_cell
        return values

    @cached_property
    def observed(self) -> np.ndarray:
        return self.spread(self.cells.weight) > 0

    @cached_property
    def errors(self) -> np.ndarray:
        """One over the root of each cell's weight."""
        return self.spread(self.cells.weight**-0.5)

    @cached_property
    def kinds_of_plants(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Plants of a kind have the same cells and weights. This is one of each, each plant's kind, and their sizes."""
        rows = np.ascontiguousarray(self.errors.T).view(f"V{self.errors[:, 0].nbytes}").ravel()
        return np.unique(rows, return_index=True, return_inverse=True, return_counts=True)[1:]

    @cached_property
    def is_balanced(self) -> bool:
        """Whether no cell is empty, and a column's cells all weigh the same."""
        return bool((np.ptp(self.errors, axis=1) <= 1e-9 * self.errors.max(axis=1)).all())

    @cached_property
    def is_separable(self) -> bool:
        """Whether the eigenvectors split the model into a small one for each."""
        return self.is_balanced and len(self.kinships) == 1 and len(self.plants) <= FEW_BALANCED_PLANTS

    @property
    def splits_exactly(self) -> bool:
        """Whether the fixed effects split too."""
        return self.is_separable and not self.covariates.size

    @property
    def dtype(self) -> type[np.floating]:
        return np.float64 if self.is_separable else np.float32

    @cached_property
    def kinships(self) -> dict[int, np.ndarray]:
        """By the place of each term that relates plants. The other terms, and the residual, lie within plants."""
        if self.whole:
            return self.whole.kinships
        plants = self.plants
        return {
            term: kinship if len(kinship) == len(plants) else gather(kinship, plants, plants)
            for term, kinship in enumerate(self.all_kinships)
            if kinship is not None
        }

    @cached_property
    def scales(self) -> dict[int, np.ndarray]:
        """By the place of each term within plants, with the residual last: what multiplies its effect on a cell."""
        own = {term: self.observed * 1.0 for term, kinship in enumerate(self.all_kinships) if kinship is None}
        return own | {len(self.all_kinships): self.errors}

    @cached_property
    def sizes(self) -> np.ndarray:
        """A variance times this is the variance among plants. The residual's, last, is that of a typical weight."""
        diagonals = [1 if kinship is None else kinship.diagonal().mean(dtype=float) for kinship in self.all_kinships]
        return np.append(np.maximum(diagonals, 1e-9), 1 / np.median(self.cells.weight))

    @cached_property
    def spectrum(self) -> Spectrum:
        if self.whole:
            return replace(self.whole.spectrum, vectors=self.whole.spectrum.vectors.astype(self.dtype, copy=False))
        plants = len(self.plants)
        finds_all = self.is_separable or plants <= (FEW_PLANTS if self.cells.columns <= FEW_COLUMNS else FEW_PLANTS / 2)
        return Spectrum.of(list(self.kinships.values()), finds_all, self.dtype)

    @cached_property
    def pooled_values(self) -> np.ndarray:
        """The kinships' mean eigenvalue in each direction, once each has a mean diagonal of 1."""
        return (self.spectrum.values / self.sizes[list(self.kinships), None]).mean(axis=0)

    def related(self, term: int, vectors: np.ndarray) -> np.ndarray:
        """Return the vectors times a term's kinship."""
        return product(vectors, self._working_kinships[term])

    @cached_property
    def _working_kinships(self) -> dict[int, np.ndarray]:
        return {term: kinship.astype(self.dtype, copy=False) for term, kinship in self.kinships.items()}

    @cached_property
    def slopes(self) -> np.ndarray:
        """An orthonormal basis of what the covariates add to the columns' means, as vectors."""
        return self.spread(self._centred_covariates[0].T)

    def fixed_effects(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns' means and the covariates' effects that best give these values."""
        basis, triangle = self._centred_covariates
        slopes = np.linalg.solve(triangle, basis.T @ values[self.places])
        return self._means(values - self.spread(self.covariates @ slopes))[:, 0], slopes

    @cached_property
    def deviations(self) -> np.ndarray:
        """What the fixed effects leave of the cells' values."""
        values = self.spread(self.cells.value)
        means, slopes = self.fixed_effects(values)
        return values - self.spread(means[self.cells.column] + self.covariates @ slopes)

    @cached_property
    def variances(self) -> np.ndarray:
        """Of each column's deviations. A column that has none borrows the others'."""
        variances = (self.deviations**2).sum(axis=1) / self._counts[:, 0]
        varies = variances > LEAST_VARIANCE * self._means(self.spread(self.cells.value**2))[:, 0]
        return np.where(varies, variances, variances[varies].mean() if varies.any() else 1)

    @cached_property
    def _centred_covariates(self) -> tuple[np.ndarray, np.ndarray]:
        """As Q and R."""
        covariates = self.spread(self.covariates.T)
        return np.linalg.qr((covariates - self._means(covariates))[:, *self.places].T)

    @cached_property
    def _counts(self) -> np.ndarray:
        return self.observed.sum(axis=1, keepdims=True)

    def _means(self, values: np.ndarray) -> np.ndarray:
        return (values * self.observed).sum(axis=-1, keepdims=True) / self._counts
