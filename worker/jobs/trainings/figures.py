"""A joint fit's estimates, by the names of its environments or traits."""

from collections.abc import Sequence

from app.features.models.schemas import ByPair, EnvironmentUsed, JointFigures
from models.training.joint import ComparedStructure, JointEstimates


def joint_figures(estimates: JointEstimates, environments: list[EnvironmentUsed] | None = None) -> JointFigures:
    """Return the estimates as results and models give them."""
    names = [column.name for column in estimates.columns]

    def by_pair(matrix: Sequence[Sequence[float | None]]) -> ByPair:
        return {name: dict(zip(names, row, strict=True)) for name, row in zip(names, matrix, strict=True)}

    genetic = estimates.genetic
    residual = estimates.residual
    return JointFigures(
        environments=environments,
        genetic_correlations=by_pair(genetic.correlations),
        genetic_correlation_errors=by_pair(genetic.correlation_errors),
        genetic_covariances=by_pair(genetic.covariances),
        residual_correlations=by_pair(residual.correlations) if residual else None,
        residual_correlation_errors=by_pair(residual.correlation_errors) if residual else None,
        residual_covariances=by_pair(residual.covariances) if residual else None,
        heritabilities={column.name: column.heritability for column in estimates.columns},
        heritability_errors={column.name: column.heritability_se for column in estimates.columns},
        covariance_structure=_name(estimates.structure),
        structures_compared={_name(structure): structure.aic for structure in estimates.structures},
    )


def _name(structure: ComparedStructure) -> str:
    return structure.name if structure.factors is None else f"{structure.name}_{structure.factors}"
