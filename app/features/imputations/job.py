"""The job that fills a dataset's gaps, and its cost."""

from app.features.imputations.schemas import ImputationRequest, ImputationResult
from app.formats.limits import MOST_CALLS
from app.jobs.estimates import USE_LESS_DATA, loading_cost, shape_of
from app.jobs.kinds import JobKind
from app.runtime.budget import Budget
from app.store.tables import Dataset, Lane
from models.base.errors import DataError
from models.base.notices import Notice
from models.imputation.completion import completion_cost


def admit_imputation(budget: Budget, genotypes: Dataset, reference: Dataset | None) -> None:
    """Refuse an imputation that would pass the budget, or whose result no dataset could hold."""
    samples, own_markers = shape_of(genotypes)
    reference_samples, reference_markers = shape_of(reference or genotypes)
    markers = max(own_markers, reference_markers)
    work = Notice(
        "imputation_size", "Imputing {samples:,} samples x {markers:,} markers", samples=samples, markers=markers
    )
    if samples * markers > MOST_CALLS:
        raise DataError(
            "too_many_calls",
            "{work} is over the limit of {limit:,} calls. Send fewer samples at a time.",
            work=work,
            limit=MOST_CALLS,
        )
    cost = completion_cost(samples, reference_samples, markers).beside(loading_cost(genotypes))
    budget.require(cost.beside(loading_cost(reference)) if reference else cost, work, USE_LESS_DATA)


IMPUTATION = JobKind("imputation", Lane.LONG, ImputationRequest, ImputationResult, steps="imputations")
