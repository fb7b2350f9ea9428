"""The job that scans the markers for a trait's genes, and its cost."""

from app.features.scans.schemas import ScanRequest, ScanResult
from app.features.trainings.schemas import TrainingRequest
from app.jobs.estimates import LEAST, USE_LESS_DATA, loading_cost, shape_in_words
from app.jobs.kinds import JobKind
from app.runtime.budget import Budget
from app.store.summaries import summary_of
from app.store.tables import Dataset, Lane
from models.association.scanning import scan_cost
from models.base.notices import Notice
from models.genotypes.relatives import duplicates_cost
from models.imputation.imputer import imputer_cost
from models.numerics.cost import Cost, Sizes


def admit_scan(budget: Budget, request: TrainingRequest, genotypes: Dataset, sizes: Sizes = LEAST) -> None:
    """Refuse a scan that would pass the budget. It holds the dataset's calls, and a copy of those that it uses."""
    calls = loading_cost(genotypes).beside(Cost(bytes=sizes.samples * sizes.inputs))
    is_imputed = request.imputation != "mean" and summary_of(genotypes).missing_calls
    imputing = imputer_cost(sizes) if is_imputed else Cost()
    budget.require(
        calls.beside(imputing + duplicates_cost(sizes) + scan_cost(sizes)),
        Notice("scan_size", "A scan of {shape}", shape=shape_in_words(genotypes)),
        USE_LESS_DATA,
    )


SCAN = JobKind("scan", Lane.LONG, ScanRequest, ScanResult, steps="scans")
