"""Cells, each a plant in a column (an environment or a trait), and the covariances among columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Cells:
    """A plant is in a column once at most, and every column has a cell."""

    plant: np.ndarray
    column: np.ndarray
    value: np.ndarray
    weight: np.ndarray  # inverse error variances

    @cached_property
    def columns(self) -> int:
        return int(self.column.max()) + 1


class ColumnCovariance(Protocol):
    """A positive semi-definite matrix among columns, as a function of some parameters."""

    def start(self, rough: np.ndarray) -> np.ndarray:
        """Return parameters whose matrix is near this positive definite one."""

    def floors(self, variances: np.ndarray) -> np.ndarray:
        """Return the lowest parameters, with -inf for free ones, for columns of these total variances."""

    def matrix(self, parameters: np.ndarray) -> np.ndarray:
        """Return the covariance."""

    def derivatives(self, parameters: np.ndarray) -> np.ndarray:
        """Return the covariance's derivatives, as [parameter, column, column]."""

    def curvature(self, parameters: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Return the second derivatives of sum(gradient * matrix), as [parameter, parameter]."""
