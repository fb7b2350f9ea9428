"""The weights of an index whose gains are in desired proportions (Pesek and Baker 1969): b = C^-1 d / d'C^-1 d.

Selecting on b'u gains Cov(g, u) b. Pesek and Baker's u are phenotypes. Ours are BLUPs, for which Cov(g, u) = Var(u).
So C is the covariance of the candidates' predictions. The genetic covariance in its place would short-change the traits
that are predicted worst. The divisor makes one unit of the index worth the desired gains, once.
"""

import numpy as np

from models.base.errors import DataError

SAME_ABOVE = 0.999  # the correlation of two traits' predictions
LEAST_GAIN = 0.05  # genetic SDs, for an SD of the index. Selecting a tenth would then gain under a tenth of one
RIDGE = 1e-9  # on the correlations, so that gains which contradict each other come out as none


def desired_gain_weights(
    names: list[str], predictions: np.ndarray, desired: np.ndarray, genetic_sds: np.ndarray
) -> np.ndarray:
    """Return the weights of predictions [candidate, trait]. The desired gains and genetic SDs are in their units.

    >>> predictions = np.array([[1, 2], [1, -2], [-1, 2], [-1, -2]])
    >>> desired_gain_weights(["a", "b"], predictions, np.array([1, 1]), np.ones(2)).round(3).tolist()
    [0.8, 0.2]
    """
    if len(predictions) < len(names) + 2:
        raise DataError(
            "too_few_for_desired_gains",
            "{count} candidates are too few to show how {traits} traits vary together. Add candidates, or give each "
            "trait a `weight` in place of its `desired_gain`.",
            count=len(predictions),
            traits=len(names),
        )
    sds = predictions.std(axis=0)
    _require_predicted(names, sds / genetic_sds)
    correlations = np.atleast_2d(np.corrcoef(predictions.T))
    _require_distinct(names, correlations)
    standardised = desired / sds
    direction = np.linalg.solve(correlations + RIDGE * np.eye(len(names)), standardised)
    distance = standardised @ direction  # the squared SDs of the index that it takes to gain all that is desired
    _require_reachable(names, desired / genetic_sds / np.sqrt(distance))
    return direction / sds / distance


def _require_predicted(names: list[str], spreads: np.ndarray) -> None:
    flat = [name for name, spread in zip(names, spreads, strict=True) if not spread >= LEAST_GAIN]
    if flat:
        raise DataError(
            "unreachable_gains",
            "The candidates' predictions of {traits} hardly differ, so no selection can steer that gain. Leave out "
            "its `desired_gain`.",
            traits=flat,
        )


def _require_distinct(names: list[str], correlations: np.ndarray) -> None:
    for first, second in np.argwhere(np.triu(np.abs(correlations), 1) > SAME_ABOVE):
        raise DataError(
            "duplicated_traits",
            "The predictions of {first} and {second} are the same but for scale, so their gains cannot be set apart. "
            "Give only one of them a `desired_gain`.",
            first=names[first],
            second=names[second],
        )


def _require_reachable(names: list[str], responses: np.ndarray) -> None:
    if np.abs(responses).max() < LEAST_GAIN:
        raise DataError(
            "unreachable_gains",
            "These gains in {traits} work against each other in these candidates: in such proportions, none would "
            "pass {most:.2f} genetic SDs for an SD of the index. Ask for another `desired_gain`, or give each trait a "
            "`weight`.",
            traits=names,
            most=np.abs(responses).max(),
        )
