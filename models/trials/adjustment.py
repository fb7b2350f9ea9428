"""From a trial's records to a value and a weight for each plant, on the trait's scale.

    adjusted record a = record - fixed effects + their mean - predicted effects of the nuisance terms
    weight            = 1'R^-1 1
    value             = 1'R^-1 a / weight

R is the covariance of one plant's records from the residual and the terms that are error. The plant's own effect is
never subtracted or shrunk, so a genomic model shrinks it only once. R ignores the error of what was removed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count as steps

import numpy as np
from pydantic import BaseModel, Field

from models.base.errors import DataError
from models.base.notices import Notice, NoticeText
from models.fitting.mixed.factor_model import Equations, FixedPart, Solution
from models.fitting.mixed.model import FixedTerms, IndependentLevels, MixedModel, RandomTerm
from models.fitting.mixed.reml import Maximum
from models.numerics.levels import count, crossed, nests
from models.numerics.sparse_cholesky import MAX_DENSE, SparseFactor, TooLarge
from models.trials.design import Term, Trial

RESIDUAL = "residual"
ROUNDING = 1e-12  # a range this small beside the values is that of a constant
MOST_INFLATION = 1e6  # of an estimate's variance by the other terms, beyond which they cannot be told apart


class Components(BaseModel):
    """What REML found in a trial's records."""

    variances: dict[str, float | None] = Field(description="Of each random term, and the residual")
    standard_errors: dict[str, float | None]
    undefined: dict[str, NoticeText] = Field(description="Why a term's variance or standard error is null")
    removed: list[str] = Field(description="The terms and covariates whose effects were subtracted")
    converged: bool


@dataclass(frozen=True)
class Adjustment:
    values: np.ndarray
    weights: np.ndarray
    random: list[Term]  # those that the records can tell apart
    components: Components
    log_likelihood: float  # restricted, so it compares only models with the same fixed terms
    records: np.ndarray  # each one, adjusted
    record_variance: float  # the error of a single record: the residual, and the terms that are error

    @property
    def warnings(self) -> list[str]:
        unfinished = (
            []
            if self.components.converged
            else [Notice("reml_not_converged", "REML did not converge. Try fewer random terms.")]
        )
        return [*self.components.undefined.values(), *unfinished]


def adjust(trial: Trial, progress: Callable[[float], None] = lambda share: None) -> Adjustment:
    """Return each plant's value and weight, with the variances that REML finds in the records."""
    try:
        return _adjust(trial, progress)
    except TooLarge:
        terms = sorted(trial.fixed + trial.random, key=lambda term: -count(term.levels))
        sizes = ", ".join(f"{term.name!r} has {count(term.levels):,} levels" for term in terms[:3])
        raise DataError(
            "design_too_large",
            "The design is too large: its terms cross each other in more than {most:,} levels ({sizes}). Leave a term "
            "out, or adjust each site or year apart.",
            most=MAX_DENSE,
            sizes=sizes,
        ) from None


def _adjust(trial: Trial, progress: Callable[[float], None]) -> Adjustment:
    weights = trial.weights / trial.weights.mean()
    step = steps(1)
    factors = [term.levels for term in trial.fixed]
    fixed = FixedPart(trial.slopes, factors, weights)
    _check_fixed(trial, fixed)
    random, confounded = _separable(trial, fixed)
    model = MixedModel(
        FixedTerms(trial.slopes, factors),
        [RandomTerm(term.name, IndependentLevels(term.levels)) for term in random],
    )
    maximum = model.fit(trial.y, weights, on_step=lambda: progress(1 - 0.8 ** next(step)), fixed_part=fixed)

    solution = maximum.point
    variances = solution.variances
    fitted = solution.fitted()
    fixed_parts = fitted[: len(trial.fixed)]
    random_parts = fitted[len(fixed.factors) :]
    bias = fixed.covariates @ solution.effects[: len(trial.covariates)] + _removed(trial.fixed, fixed_parts)
    adjusted = trial.y - (bias - bias.mean()) - _removed(random, random_parts)

    errors = [index for index, term in enumerate(random) if term.role == "error"]
    within = [crossed(trial.plants, random[index].levels) for index in errors]
    shares = _precisions(within, variances[-1] / variances[errors], weights)
    totals = np.bincount(trial.plants, shares)
    values = np.bincount(trial.plants, shares * adjusted) / totals
    components = _components(trial, random, confounded, maximum)
    error = variances[-1] + variances[errors].sum()
    return Adjustment(values, totals / variances[-1], random, components, solution.log_likelihood, adjusted, error)


def _removed(terms: list[Term], parts: list[np.ndarray]) -> np.ndarray | int:
    return sum(part for term, part in zip(terms, parts, strict=True) if term.role == "removed")


def _precisions(factors: list[np.ndarray], ratios: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """s_e R^-1 1, for every plant at once: the weighted residuals of ones."""
    if not factors:
        return weights
    equations = Equations(np.zeros((len(weights), 0)), factors, weights)
    factor = SparseFactor(equations.pattern, np.repeat(ratios, equations.sizes))
    return weights * equations.solve(factor, np.ones(len(weights)))[1]


def _check_fixed(trial: Trial, fixed: FixedPart) -> None:
    others = [term for term in trial.fixed if term.role != "plant"]
    names = [*(term.name for term in others), *trial.covariates]
    if np.ptp(trial.y) <= ROUNDING * np.abs(trial.y).max():
        raise DataError(
            "constant_trait",
            "Every record has the value {value:g}, so there is nothing to learn from the trait.",
            value=trial.y[0],
        )
    if count(trial.plants) < 2:
        raise DataError(
            "single_plant",
            "Every record is of one plant, so there is nothing to compare. Check the dataset's `id_column`.",
        )
    if len(others) < len(trial.fixed):
        without_plants = FixedPart(trial.slopes, [term.levels for term in others], fixed.weights)
        if fixed.rank < without_plants.rank + count(trial.plants) - 1:
            raise DataError(
                "fixed_plants_not_connected",
                "A fixed 'id' cannot be told apart from {terms}: no plants connect some of their levels. Move 'id' to "
                "`random`.",
                terms=names,
            )
    elif fixed.spans(trial.plants):
        raise DataError(
            "fixed_terms_absorb_plants",
            "The fixed terms {terms} tell every plant apart, so removing them would leave no differences among "
            "plants. Move the term that does so to `random`, or leave it out.",
            terms=names,
        )
    if fixed.explains(trial.y):
        raise DataError(
            "no_residual_variance",
            "The fixed terms and covariates explain every record exactly, which leaves no variance to estimate. "
            "Leave one out, or move it to `random`.",
        )


def _separable(trial: Trial, fixed: FixedPart) -> tuple[list[Term], dict[str, str]]:
    """The random terms that have a variance of their own, and why the others do not."""
    kept: list[Term] = []
    reasons: dict[str, str] = {}
    for term in sorted(trial.random, key=lambda term: term.role != "plant"):
        as_fine = [other for other in kept if count(other.levels) == count(term.levels)]
        twins = [other for other in as_fine if nests(term.levels, other.levels)]
        if count(term.levels) == len(trial.y):
            reason = "it has one record a level, so its variance is part of the residual's"
        elif count(term.levels) == 1:
            reason = "it has a single level"
        elif fixed.spans(term.levels):
            reason = "the fixed terms already account for its levels"
        elif twins:
            reason = f"it groups the records just as {twins[0].name!r} does, whose variance includes it"
        else:
            kept.append(term)
            continue
        reasons[term.name] = Notice(
            "random_term_left_out", "The random term {term!r} was left out: {reason}.", term=term.name, reason=reason
        )
    return kept, reasons


def _components(trial: Trial, random: list[Term], reasons: dict[str, str], maximum: Maximum[Solution]) -> Components:
    """The variances and their standard errors. `reasons` has the terms left out, and gains those with no error."""
    names = [*(term.name for term in random), RESIDUAL]
    units = np.append(np.ones(len(random)), trial.weights.mean())  # the residual's is that of a record of weight 1
    information = np.linalg.inv(maximum.covariance)
    free = ~maximum.at_floor
    error_variances = np.zeros(len(names))
    # The variances that are zero are held there.
    error_variances[free] = np.linalg.inv(information[np.ix_(free, free)]).diagonal()
    errors = {}
    for index, name in enumerate(names):
        inflation = maximum.covariance[index, index] * information[index, index]
        if inflation > MOST_INFLATION:
            reasons[name] = Notice(
                "variance_confounded",
                "The records cannot tell the variance of {term!r} from another: their split is arbitrary.",
                term=name,
            )
        elif maximum.at_floor[index]:
            reasons[name] = Notice(
                "variance_at_zero",
                "The variance of {term!r} is estimated at zero, its boundary, and has no standard error.",
                term=name,
            )
        else:
            errors[name] = np.sqrt(error_variances[index]) * units[index]
    variances = dict(zip(names, np.where(maximum.at_floor, 0, maximum.point.variances * units).tolist(), strict=True))
    asked = [*(term.name for term in trial.random), RESIDUAL]
    return Components(
        variances={name: variances.get(name) for name in asked},
        standard_errors={name: errors.get(name) for name in asked},
        undefined=reasons,
        removed=[*(term.name for term in trial.fixed + random if term.role == "removed"), *trial.covariates],
        converged=maximum.converged,
    )
