"""The samples that a classification learns from.

They are sorted, so the order of a file's rows changes nothing. Every worker builds the same ones.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from app.features.classifications.schemas import ClassificationRequest, SampleReport
from app.features.datasets.schemas import Listed
from app.formats import Phenotypes
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import ID_NAME, LAYOUT_NAME, named, squeezed
from models.cells.numerals import readings
from models.classification.classifiers.contract import Labelled
from models.classification.outliers import slips, wildness
from models.classification.splits import copies, untested_classes, without_leaks, without_unseen_classes
from models.classification.trained import MIN_MEASURED
from models.numerics.levels import joint_groups
from models.validation.splits import Split, given_splits
from worker.jobs.classifications.columns import choose_traits, column_warnings

MIN_SAMPLES = 8
MOST_SAMPLES = 100_000
MOST_CLASSES = 100
MANY_IDS = 10  # distinct labels. Fewer may be years or blocks
KEPT_ONE_IN = 4  # samples at least lie in usable classes, or the label is no category


@dataclass(frozen=True)
class Samples:
    ids: list[str]
    measured: Labelled
    splits: list[Split]
    report: SampleReport
    warnings: list[Notice]


def assemble(request: ClassificationRequest, phenotypes: Phenotypes) -> Samples:
    """Return the table's usable samples with their traits and splits, and a report of what was left out."""
    ids = np.array(phenotypes.ids, object)
    labels, warnings = _labels(phenotypes, request.label)
    candidates, y, _ = _in_usable_classes(request, labels, np.flatnonzero(labels != ""))
    traits, left_out = choose_traits(phenotypes, request, candidates, y)
    warnings += column_warnings(traits, left_out, y)

    table = np.full((len(ids), len(traits)), np.nan)
    table[candidates] = np.column_stack(list(traits.values()))
    sparse = candidates[np.mean(~np.isnan(table[candidates]), axis=1) < MIN_MEASURED]
    if 2 * len(sparse) > len(candidates):
        raise DataError(
            "sparse_samples",
            "{sparse:,} of {samples:,} samples lack over half of the traits. List fewer in `traits`.",
            sparse=len(sparse),
            samples=len(candidates),
        )
    rows, y, classes = _in_usable_classes(request, labels, np.setdiff1d(candidates, sparse))
    # By ID, class and traits, so that the order of the file's rows changes nothing.
    order = np.lexsort((*table[rows].T, y, np.unique(ids[rows], return_inverse=True)[1]))
    rows = rows[order]
    y = y[order]
    table = table[rows]
    groups = _groups(request, phenotypes, rows, list(traits), table, y)
    splits, leaks = _splits(request, phenotypes, rows, groups, y)
    untested = []
    if request.validation:
        splits = without_unseen_classes(splits, request.validation, y, list(classes))
        untested = untested_classes(splits, y, list(classes))
    as_read = Labelled(table, y, len(classes), groups=groups)
    slipped = slips(as_read)
    measured = replace(as_read, traits=np.where(slipped, np.nan, table))
    report = SampleReport(
        samples=len(rows),
        classes=classes,
        traits=list(traits),
        missing_values=int(np.isnan(measured.traits).sum()),
        left_out_columns=dict(left_out),
        rare_classes=dict(sorted(Counter(label for label in labels if label and label not in classes).items())[:1000]),
        untested_classes=untested,
        without_label=Listed.of(sorted(ids[labels == ""])),
        too_few_traits=Listed.of(sorted(ids[sparse])),
    )
    warnings += [*_omissions(report, request), *leaks, *_wild_values(phenotypes, report.traits, as_read, slipped, rows)]
    return Samples(ids[rows].tolist(), measured, splits, report, warnings)


def _groups(
    request: ClassificationRequest,
    phenotypes: Phenotypes,
    rows: np.ndarray,
    traits: list[str],
    table: np.ndarray,
    y: np.ndarray,
) -> np.ndarray:
    """The groups that a split keeps whole: copies, rows of one ID and class, and those of `group_column`."""
    ids = [phenotypes.ids[row] for row in rows]
    labellings = [copies(table)]
    if _names_samples(phenotypes, ids) and phenotypes.id_column not in (*traits, phenotypes.column_name(request.label)):
        labellings.append(np.array([f"{label} {id}" for label, id in zip(y, ids, strict=True)]))
    if request.validation and request.validation.group_column is not None:
        names = phenotypes.labels(request.validation.group_column)
        # A sample of no known group is one of its own.
        labellings.append(np.array([f"group {names[row]}" if names[row] else f"row {row}" for row in rows]))
    return joint_groups(*labellings)


def _names_samples(phenotypes: Phenotypes, ids: list[str]) -> bool:
    """A first column is taken for the IDs even if it holds a few years or blocks."""
    column = [phenotypes.id_column]
    return bool(named(ID_NAME, column)) or (len(set(ids)) >= MANY_IDS and not named(LAYOUT_NAME, column))


def _splits(
    request: ClassificationRequest, phenotypes: Phenotypes, rows: np.ndarray, groups: np.ndarray, y: np.ndarray
) -> tuple[list[Split], list[Notice]]:
    validation = request.validation
    if not validation:
        return [], []
    if validation.fold_column is None:
        return validation.draw(groups, request.seed, y), []
    folds = np.array(phenotypes.labels(validation.fold_column), object)[rows]
    if None in folds:
        place = phenotypes.place(rows[list(folds).index(None)], validation.fold_column)
        raise DataError("blank_fold", "{place}: the fold is blank. Fill it in.", place=place)
    return without_leaks(given_splits(folds), groups, [phenotypes.ids[row] for row in rows])


def _labels(phenotypes: Phenotypes, column: str) -> tuple[np.ndarray, list[Notice]]:
    """Each row's class in its commonest spelling, and warnings of the other spellings."""
    cells = [cell or "" for cell in phenotypes.labels(column)]
    commonest: dict[str, str] = {}
    spelling = {}
    for cell, _ in Counter(sorted(cells)).most_common():
        spelling[cell] = commonest.setdefault(_normalised(cell), cell)
    respelt = [(cell, usual) for cell, usual in spelling.items() if cell != usual]
    warnings = [
        Notice("respelt_class", "The class {label!r} is read as {usual!r}.", label=cell[:60], usual=usual[:60])
        for cell, usual in respelt[:10]
    ]
    return np.array([spelling[cell] for cell in cells], object), warnings


def _normalised(label: str) -> str:
    """
    >>> [_normalised(label) for label in ("Washed / Wet", "Aa", "1.0", "1.10")]
    ['washed/wet', 'Aa', '1', '1.10']
    """
    if readings(label):
        return label.removesuffix(".0").removesuffix(",0")
    return squeezed(label) if len(label) > 2 else label


def _in_usable_classes(
    request: ClassificationRequest, labels: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """The rows whose class is large enough, their classes' numbers, and the size of each such class."""
    sizes = Counter(labels[rows].tolist())
    classes = {name: size for name, size in sorted(sizes.items()) if size >= request.min_class_size}
    kept = rows[[label in classes for label in labels[rows]]]
    if not 2 <= len(classes) <= MOST_CLASSES or KEPT_ONE_IN * len(kept) < len(rows):
        raise DataError(
            "unusable_label",
            "The `label` {label!r} has {distinct:,} distinct values ({values}{blank}). "
            "{classes:,} have the {min_class_size} samples of `min_class_size`. A classification needs 2 "
            "to {most} such classes, holding a quarter of the samples: name a column of categories.",
            label=request.label,
            distinct=len(sizes),
            values=list(sizes),
            blank="" if sizes else Notice("blank_column", "it is blank"),
            classes=len(classes),
            min_class_size=request.min_class_size,
            most=MOST_CLASSES,
        )
    if not MIN_SAMPLES <= len(kept) <= MOST_SAMPLES:
        raise DataError(
            "sample_count",
            "{samples:,} samples are usable, and a classification takes {least} to {most:,}.",
            samples=len(kept),
            least=MIN_SAMPLES,
            most=MOST_SAMPLES,
        )
    return kept, np.searchsorted(np.array(list(classes), object), labels[kept]), classes


def _omissions(report: SampleReport, request: ClassificationRequest) -> Iterator[Notice]:
    rare = report.rare_classes
    if rare:
        yield Notice(
            "rare_classes",
            "{count} classes have under {min_class_size} usable samples, so they were left out and will "
            "never be predicted: {classes}.",
            count=len(rare),
            min_class_size=request.min_class_size,
            classes=list(rare),
        )
    untested = report.untested_classes
    if untested:
        yield Notice(
            "untested_classes",
            "The figures leave out {count} classes that no split could both train on and test: "
            "{classes}. They can be predicted, but how well is unknown.",
            count=len(untested),
            classes=untested,
        )
    unlabelled = report.without_label
    if unlabelled.count:
        yield Notice(
            "unlabelled_samples",
            "{count} samples have no label, and were left out: {samples}.",
            count=unlabelled.count,
            samples=unlabelled.ids,
        )
    sparse = report.too_few_traits
    if sparse.count:
        yield Notice(
            "sparse_samples_left_out",
            "{count} samples have under half of the traits, and were left out: {samples}.",
            count=sparse.count,
            samples=sparse.ids,
        )


def _wild_values(
    phenotypes: Phenotypes, traits: list[str], measured: Labelled, slipped: np.ndarray, rows: np.ndarray
) -> list[Notice]:
    """A warning of each trait's farthest value, for the first ten traits that have a wild one."""
    distances = wildness(measured)
    farthest = [(row, column) for column, row in enumerate(distances.argmax(axis=0)) if distances[row, column] > 1]
    return [
        Notice(
            "far_off_value",
            "{place}: {value:g} is far from the rest of its class, like {others} more. Of these, "
            "{set_missing} are treated as missing. Check them, or list them in `missing`.",
            place=phenotypes.place(rows[row], traits[column]),
            value=measured.traits[row, column],
            others=np.count_nonzero(distances[:, column] > 1) - 1,
            set_missing=slipped[:, column].sum(),
        )
        for row, column in farthest[:10]
    ]
