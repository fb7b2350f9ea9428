"""The job that plans crosses, and its cost."""

from collections.abc import Sequence

from app.features.crosses.schemas import CrossPlanRequest, CrossPlanResult
from app.jobs.estimates import SECONDS_PER_CALL, loading_cost, shape_in_words, shape_of
from app.jobs.kinds import JobKind
from app.runtime.budget import Budget
from app.store.summaries import size_of
from app.store.tables import Dataset, Lane, Model
from models.base.notices import Notice
from models.breeding.segregation import PLACES_AT_ONCE
from models.numerics.cost import FLOPS, Cost
from models.training.reference import MOST_RANK


def admit_cross_plan(
    budget: Budget, genotypes: Dataset, models: Sequence[Model], parents: int = 2, linked: float = 0
) -> None:
    """Refuse a plan that would pass the budget.

    It scores the candidates, then finds the effects' covariance between each marker and the `linked` ones before it.
    """
    candidates, _ = shape_of(genotypes)
    band = linked + PLACES_AT_ONCE
    cost = Cost()
    for model in models:
        size = size_of(model)
        plants = size.plants
        markers = size.markers  # those that the candidates lack are imputed
        rank = min(plants, MOST_RANK)
        scoring = Cost(candidates * markers * min(plants, markers) / FLOPS, candidates * markers)
        seconds_per_pair = (rank + parents) / (2 * FLOPS) + SECONDS_PER_CALL  # of linked markers
        seconds_per_marker = plants * rank / FLOPS + band * seconds_per_pair
        bytes_per_marker = 28 * parents + 8 * rank
        band_bytes = 16 * PLACES_AT_ONCE * band
        cost += scoring + Cost(markers * seconds_per_marker, markers * bytes_per_marker + band_bytes)
    budget.require(
        cost.beside(loading_cost(genotypes)),
        Notice("cross_plan_size", "Planning crosses among {shape}", shape=shape_in_words(genotypes)),
        Notice("plan_fewer_crosses", "Use fewer candidates, parents, traits or markers, or raise the limit."),
    )


CROSS_PLAN = JobKind("cross_plan", Lane.LONG, CrossPlanRequest, CrossPlanResult, steps="crosses")
