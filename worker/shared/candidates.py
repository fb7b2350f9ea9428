"""Scoring a dataset of candidates with the stored model of each trait, for selections and cross plans."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.features.predictions.scoring import genomic_view, score
from app.features.selections.job import check_aims
from app.features.selections.schemas import Goal
from app.store import Store
from app.store.models import find_model, predictor_of
from app.store.summaries import summary_of
from app.store.tables import Model
from models.base.notices import Notice
from models.breeding.index import ScoredTrait
from models.genotypes.genotypes import Genotypes
from models.prediction.predictions import Predictions
from models.trials.several_traits import about_trait

LONGEST_ID = 200  # a sheet pads every cell of a column to its longest

NOT_AIMED = Notice("trait_without_environments", "Its model has no environments, so it counts alike for any aim.")


@dataclass(frozen=True)
class ScoredModel:
    """A stored model, its predictions for the candidates, and the warnings that come with them."""

    model: Model
    trait: ScoredTrait
    warnings: list[Notice]


def score_models(
    store: Store, goal: Goal, candidates: Genotypes, checks: Sequence[str], progress: Callable[[float], None]
) -> list[ScoredModel]:
    """Return the predictions for each of the goal's traits, in order."""
    understood = summary_of(store.dataset(goal.genotypes, "genotypes")).understood
    scored: list[ScoredModel] = []

    def trait_progress(share: float) -> None:
        progress((len(scored) + share) / len(goal.traits))

    models = [find_model(store, criterion.model) for criterion in goal.traits]
    for criterion, model, shares in zip(goal.traits, models, check_aims(goal, models), strict=True):
        predictor = predictor_of(store, model)
        if shares is not None:
            predictor = predictor.aimed_at(shares)
        view = genomic_view(model)
        name = view.trait.name
        if any(name == earlier.trait.name for earlier in scored):
            name = f"{name} ({len(scored) + 1})"
        head, predictions = score(store, model, candidates, understood, goal, trait_progress, predictor)
        assert isinstance(predictions, Predictions)
        trait = ScoredTrait.of(
            name,
            predictor,
            predictions,
            checks,
            goal.weight_of(criterion),
            criterion.cull_at,
            criterion.min_probability_resistant,
            criterion.desired_gain,
            view.provenance.job_id if view.residual_correlations else None,
        )
        causes = list(head.warnings)
        if goal.environments and not predictor.environments:
            causes.append(NOT_AIMED)
        warnings = [about_trait(name, cause) for cause in causes]
        scored.append(ScoredModel(model, trait, warnings))
    return scored
