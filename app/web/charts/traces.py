"""A Bayesian sampler's chains."""

import altair as alt

from app.web.charts.theme import COLOURS, Figure, plot
from app.web.finished_jobs import TrainingJob
from models.prediction.tuned_fits import SearchedFit, SelectedFit
from models.training.posterior_fit import PosteriorFit

DASHES = [[1, 0], [4, 2], [1, 2], [7, 2, 1, 2]]
HEADINGS = {
    "additive_heritability": "Heritability",
    "dominance_heritability": "Dominance share",
    "residual_variance": "Residual variance",
    "additive_inclusion": "Markers with effect",
    "additive_lambda": "Shrinkage, λ",
}


def traces(training: TrainingJob) -> Figure | None:
    """Plot a sampler's draws, a panel for each quantity."""
    fit = training.method_fit
    while isinstance(fit, SearchedFit | SelectedFit):
        fit = fit.fit
    if not isinstance(fit, PosteriorFit) or not fit.traces:
        return None
    kept = fit.traces
    chains = [f"Chain {number + 1}" for number in range(min(len(kept.draws), len(DASHES)))]
    panels = []
    for name in (name for name in HEADINGS if name in kept.names):
        draws = kept.draws[: len(chains), :, kept.names.index(name)]
        columns = {
            "chain": [chain for chain in chains for _ in kept.iterations],
            "iteration": kept.iterations.tolist() * len(chains),
            "value": draws.ravel(),
        }
        lines = plot(columns, name).mark_line(strokeWidth=0.9, opacity=0.85)
        lines = lines.encode(
            x=alt.X("iteration:Q", title="Iteration", scale=alt.Scale(zero=False, nice=False)),
            y=alt.Y("value:Q", title=HEADINGS[name], scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4)),
            color=alt.Color("chain:N", title=None, scale=alt.Scale(domain=chains, range=COLOURS)),
            strokeDash=alt.StrokeDash("chain:N", title=None, scale=alt.Scale(domain=chains, range=DASHES)),
        )
        panels.append(lines.properties(height=110))
    state = fit.summary().convergence
    assert state  # every sampler reports it
    return Figure(
        "Whether the sampler settled",
        "Draws after the burn-in. The chains should overlap in a level band, without drifting. The predictions "
        f"{'converged' if state.converged else 'did not converge'} (R-hat {state.r_hat:.2f}, where 1 is ideal).",
        alt.vconcat(*panels),
    )
