"""From what the chains kept to a fit, on the trait's own scale."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from models.base.notices import Notice
from models.fitting.bayes.diagnostics import diagnose
from models.fitting.bayes.sampler import Posterior
from models.numerics.tiny import TINY
from models.training.linear import Linear
from models.training.posterior_fit import Deviations, PosteriorFit, Traces
from models.training.summary import Convergence
from models.training.thresholds import Thresholds

MOST_TRACED = 800  # draws, over all chains


@dataclass(frozen=True)
class Units:
    """How the trait was changed for the sampler."""

    centre: float
    spread: float
    mean_weight: float
    classes: np.ndarray | None
    scale: np.ndarray | None


class _Marginal(NamedTuple):
    """One figure's posterior, and how well the chains explored it."""

    mean: float
    sd: float
    r_hat: float
    ess: float


LIABILITY_RESIDUAL = _Marginal(1.0, 0.0, np.nan, np.nan)  # a threshold model fixes this variance


def summarise(
    posterior: Posterior, units: Units, terms: list[str], known: np.ndarray, length_given: bool, warnings: list[Notice]
) -> PosteriorFit:
    """Return the posterior as a fit: mean effects, draws for intervals, thresholds and estimates."""
    linear, deviations, intercept_deviations, columns = _effects(posterior, units, known)
    thresholds, on_scores = _thresholds(posterior.figures, units)
    warnings = [*warnings, *on_scores]
    traces = _traces(posterior, units, terms, len(known))
    if not posterior.converged:
        warnings = [*warnings, _not_converged(posterior, length_given)]
    estimates = _estimates(posterior, traces, terms, length_given) | {"warnings": warnings}
    thinned = _thinned(posterior, traces)
    return PosteriorFit(linear, deviations, intercept_deviations, thresholds, columns, estimates, thinned)


def _effects(
    posterior: Posterior, units: Units, known: np.ndarray
) -> tuple[Linear, list[Deviations], np.ndarray, dict[str, np.ndarray]]:
    """The mean effects in the scores' units, the draws' deviations from them and the intercept, and marker columns."""
    problem = posterior.chains[0].problem
    figures = posterior.figures
    draws, drawn = posterior.draws()

    def intercepts(figures: dict[str, np.ndarray]) -> np.ndarray:
        """In the average environment, and from the first threshold."""
        intercepts = figures["fixed_effects"][..., 0] * problem.fixed[0, 0] + figures["factor_mean"]
        return units.centre + units.spread * (intercepts - figures["thresholds"][..., :1].sum(axis=-1))

    intercept = float(intercepts(figures).mean())
    intercept_deviations = intercepts(drawn) - intercept
    means, squares, inclusions = (posterior.mean(name) for name in ("effects", "squares", "inclusions"))
    effects = []
    deviations = []
    columns = {}
    for term, (pack, prefix) in enumerate(zip(problem.packs, ["", "dominance_"], strict=False)):
        # From the sampler's units to those of scores and dosages.
        unit = pack.steps * units.spread
        markers = len(pack.offsets)
        mean = means[term, :markers] * unit
        deviation = (draws[:, term] - means[term].astype(np.float32))[:, :markers] * unit
        variance = np.maximum(squares[term, :markers] * unit**2 - mean**2, 0)
        # The sampler's markers are centred, so their offsets move into the intercept.
        intercept -= float(pack.offsets @ mean)
        intercept_deviations -= deviation @ pack.offsets
        inclusion = inclusions[term, :markers]
        # Known markers were sampled as fixed effects, which now join the additive ones.
        if term == 0:
            own = slice(1, 1 + len(known))
            fixed = figures["fixed_effects"][..., own].mean(axis=(0, 1))
            mean[known] += fixed * units.spread
            deviation[:, known] += (drawn["fixed_effects"][:, own] - fixed) * units.spread
            variance[known] = (deviation[:, known] ** 2).mean(axis=0)
            inclusion[known] = 1
        call_variances = pack.lengths[:markers] / pack.steps**2 / len(problem.y)
        effects.append(mean)
        deviations.append(Deviations.of(deviation, call_variances * (mean**2 + variance)))
        columns[f"{prefix}effect_sd"] = np.sqrt(variance)
        if not problem.priors[term].lasso:
            columns[f"{prefix}inclusion_probability"] = inclusion
    return Linear(intercept, *effects), deviations, intercept_deviations, columns


def _thresholds(figures: dict[str, np.ndarray], units: Units) -> tuple[Thresholds | None, list[Notice]]:
    """The mean thresholds of an ordinal trait, and a warning of scores that no plant has."""
    if units.classes is None or units.scale is None:
        return None, []
    cuts = figures["thresholds"].mean(axis=(0, 1))
    thresholds = Thresholds(cuts - cuts[0], units.classes, units.scale, 1 + float(figures["factor_variance"].mean()))
    unseen = [f"{score:g}" for score in np.setdiff1d(units.scale, units.classes)]
    warning = Notice("unseen_scores", "No plant scored {scores}, so its probability is 0.", scores=unseen)
    return thresholds, [warning] if unseen else []


def _traces(posterior: Posterior, units: Units, terms: list[str], known: int) -> dict[str, np.ndarray]:
    """The draws of the variances, heritabilities and priors' parameters by name, each as [chain, row]."""
    problem = posterior.chains[0].problem
    figures = posterior.figures
    noise = figures["residual_variance"] / np.median(problem.weights) + figures["factor_variance"]
    columns = problem.fixed[np.unique(problem.plants, return_index=True)[1], 1 : 1 + known]
    effects = figures["fixed_effects"][..., 1 : 1 + known]
    centred = columns - columns.mean(axis=0)
    variances = figures["variances"].copy()
    variances[..., 0] += (effects @ (centred.T @ centred / len(centred)) * effects).sum(axis=-1)
    traces = {}
    if not problem.is_ordinal:
        traces["residual_variance"] = figures["residual_variance"] * units.spread**2 * units.mean_weight
    for term, name in enumerate(terms):
        traces[f"{name}_variance"] = figures["variances"][..., term] * units.spread**2
        traces[f"{name}_heritability"] = variances[..., term] / (variances.sum(axis=-1) + noise)
        if problem.priors[term].lasso:
            traces[f"{name}_lambda"] = np.sqrt(figures["spreads"][..., term]) / problem.packs[term].steps
        else:
            traces[f"{name}_inclusion"] = figures["inclusions"][..., term]
    for number in range(1, figures["thresholds"].shape[-1]):
        traces[f"threshold_{number + 1}"] = figures["thresholds"][..., number] - figures["thresholds"][..., 0]
    return traces


def _thinned(posterior: Posterior, traces: dict[str, np.ndarray]) -> Traces:
    draws = np.stack(list(traces.values()), axis=-1)
    chains, rows, _ = draws.shape
    iterations = np.linspace(posterior.stretches[0][0].start, posterior.chains[0].iterations, rows, endpoint=False)
    step = -(-chains * rows // MOST_TRACED)
    return Traces(list(traces), iterations[::step].astype(int) + 1, draws[:, ::step].astype(np.float32))


def _estimates(
    posterior: Posterior, traces: dict[str, np.ndarray], terms: list[str], length_given: bool
) -> dict[str, Any]:
    stacked = np.stack(list(traces.values()), axis=-1)
    means = stacked.mean(axis=(0, 1))
    sds = stacked.std(axis=(0, 1))
    rows = np.column_stack([means, sds, *diagnose((stacked - means) / np.maximum(sds, TINY))]).tolist()
    marginals = {name: _Marginal(*row) for name, row in zip(traces, rows, strict=True)}
    heritability: dict[str, float] = {}
    for name in terms:
        share = marginals[f"{name}_heritability"]
        heritability |= {name: share.mean, f"{name}_se": share.sd}
    variances = {name: marginals.get(f"{name}_variance", LIABILITY_RESIDUAL) for name in [*terms, "residual"]}
    return {
        "scale": "liability" if posterior.chains[0].problem.is_ordinal else "trait",
        "heritability": heritability,
        "variances": {name: variance.mean for name, variance in variances.items()},
        "variance_errors": {name: variance.sd for name, variance in variances.items()},
        "posterior": {name: marginal._asdict() for name, marginal in marginals.items()},
        "convergence": _convergence(posterior, length_given).model_dump(),
    }


def _convergence(posterior: Posterior, length_given: bool) -> Convergence:
    r_hat, ess = posterior.value_diagnostics
    return Convergence(
        converged=posterior.converged,
        stopped_by="iterations" if length_given else "convergence" if posterior.converged else "max_iterations",
        chains=len(posterior.chains),
        iterations=posterior.chains[0].iterations,
        burn_in=posterior.stretches[0][0].start,
        r_hat=r_hat,
        ess=ess,
    )


def _not_converged(posterior: Posterior, length_given: bool) -> Notice:
    r_hat, ess = posterior.value_diagnostics
    return Notice(
        "not_converged",
        "After {iterations:,} iterations the predictions have not converged (R-hat {r_hat:.2f}, effective sample size "
        "{ess:.0f}), so another seed may rank differently. Raise `{limit}`.",
        iterations=posterior.chains[0].iterations,
        r_hat=r_hat,
        ess=ess,
        limit="iterations" if length_given else "max_iterations",
    )
