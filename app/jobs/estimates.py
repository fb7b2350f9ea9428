"""What the features' estimates of time and memory share: the size of stored things, and the cost of validated fits.

A dataset's summary does not say how many samples have a score, or how many markers pass quality control or are linked.
So the API asks with the least sizes that a job can have, and the job's first step asks again with the true ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlalchemy import select

from app.runtime.budget import Budget
from app.store import Store
from app.store.summaries import count_samples, size_of, summary_of
from app.store.tables import Dataset, Job, Model, Product
from models.base.notices import Notice
from models.numerics.cost import Cost, Sizes
from models.prediction.costs import fit_cost
from models.tuning.estimator import Estimator
from models.validation.splits import Validation

LEAST = Sizes(samples=10, inputs=1)

# Bytes at the peak, as measured.
PER_SAMPLE = 100
PER_MARKER = 300
PER_RECORD = 300
PER_SCORE = 70  # of a cell of phenotypes
PER_ROW = 800  # of a candidate in a selection, for each trait, or in stored results that are read as rows

SECONDS_PER_CALL = 1e-9  # to load or copy it

USE_LESS_DATA = Notice("use_less_data", "Use fewer samples or markers at a time, or raise the limit.")


def admit_inputs(
    budget: Budget, store: Store, job: Job, working_bytes: Callable[[Sequence[Product]], float] = lambda inputs: 0
) -> None:
    """Refuse a job whose stored inputs would not fit in memory, beside the bytes that its work on them takes.

    A job that computes more asks again in its first step. Readers see to uploads and to what servers send.
    """
    inputs: list[Product] = []
    with store.transaction() as session:
        for table in Product.__subclasses__():
            inputs += session.scalars(select(table).where(table.id.in_(job.uses)))
    size = sum(map(loaded_bytes, inputs)) + working_bytes(inputs)
    work = Notice("whole_job", "This {kind} job", kind=job.kind.replace("_", " "))
    budget.require(Cost(bytes=size), work, USE_LESS_DATA)


def loaded_bytes(product: Product) -> float:
    """Return the memory that a stored dataset, model or table takes once it is loaded."""
    if isinstance(product, Model):
        size = size_of(product)
        calls = size.plants * size.markers
        reliability_factor = 4 * min(size.plants, size.markers) ** 2  # a square matrix of float32
        return calls + reliability_factor + PER_SAMPLE * size.plants + PER_MARKER * size.markers
    if not isinstance(product, Dataset):
        return PER_ROW * count_samples(product)
    if product.kind == "genotypes":
        samples, markers = shape_of(product)
        return loading_cost(product).bytes + PER_SAMPLE * samples + PER_MARKER * markers
    table = summary_of(product)
    return table.rows * (PER_RECORD + PER_SCORE * len(table.columns or []))


def shape_of(genotypes: Dataset) -> tuple[int, int]:
    """Return a dataset's numbers of samples and of markers."""
    summary = summary_of(genotypes)
    return summary.samples, summary.markers or 0


def shape_in_words(genotypes: Dataset) -> Notice:
    """Return a dataset's size, for a refusal."""
    samples, markers = shape_of(genotypes)
    return Notice("genotypes_shape", "{samples:,} samples x {markers:,} markers", samples=samples, markers=markers)


def loading_cost(genotypes: Dataset) -> Cost:
    """Return the time and memory that loading a dataset's calls takes."""
    samples, markers = shape_of(genotypes)
    calls = samples * markers
    return Cost(SECONDS_PER_CALL * calls, calls * summary_of(genotypes).call_bytes)


def fitting_cost(
    methods: Sequence[Estimator], sizes: Sizes, validation: Validation | None, given_folds: int, threads: int
) -> Cost:
    """Return the cost of each method's final fit and folds, of which the largest may run at once."""
    splits, share_held_out = _splits(validation, given_folds)
    fold = replace(sizes, samples=max(int(sizes.samples * (1 - share_held_out)), 1))
    costs = []
    for method in methods:
        costs.append(fit_cost(method, sizes))
        costs += [fit_cost(method, fold)] * splits
    largest_at_once = sorted(cost.bytes for cost in costs)[-threads:]
    row_numbers = 8 * splits * sizes.samples * sizes.columns  # each split lists the samples or cells, as int64
    return Cost(sum(cost.seconds for cost in costs), sum(largest_at_once) + row_numbers)


def fitting_remedy(budget: Budget, cost: Cost, methods: Sequence[Estimator], sizes: Sizes) -> Notice:
    """Return advice on fits that cost too much, which names the method that is most to blame."""
    if cost.bytes > budget.bytes:
        largest = max(methods, key=lambda method: fit_cost(method, sizes).bytes)
        fewer_threads = Notice(
            "use_fewer_threads", ", run fewer than {threads} fits at once (ROYA_THREADS)", threads=budget.threads
        )
        return Notice(
            "largest_method",
            "{method} needs the most. Use less data or a smaller method{fewer_threads}, or raise the limit.",
            method=f"`{largest.name}`",
            fewer_threads=fewer_threads if budget.threads > 1 else "",
        )
    slowest = max(methods, key=lambda method: fit_cost(method, sizes).seconds)
    smaller_search = Notice("use_smaller_search", ", a smaller `search` (set its `sample` or `splits`)")
    return Notice(
        "slowest_method",
        "{method} takes longest. Ask for fewer methods, folds or repeats{smaller_search}, or raise the limit.",
        method=f"`{slowest.name}`",
        smaller_search=smaller_search if slowest.search else "",
    )


def _splits(validation: Validation | None, given_folds: int) -> tuple[int, float]:
    """Return the number of splits, and the share of the samples that each holds out."""
    if validation is None:
        return 0, 0
    if validation.holdout:
        return validation.repeats, validation.holdout
    folds = max(given_folds, 1) if validation.fold_column or validation.forward else validation.folds or 5
    return folds * validation.repeats, 1 / folds
