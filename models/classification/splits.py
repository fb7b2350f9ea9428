"""Splits that measure a classifier fairly. Rows of one sample on both sides of a split would flatter it."""

from dataclasses import replace

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.validation.splits import Split, Validation

MOST_UNSEEN = 0.1  # of the held-out samples. Beyond it, the figures would not stand for the table
MOST_LEAKING = 0.25  # of a fold's training rows. Without more of them, it would not stand for the final fit
CHANCE_TWIN = 0.01  # a row's chance of an equal one, above which equal rows need not be copies


def copies(traits: np.ndarray) -> np.ndarray:
    """Return a label that equal rows share, unless traits are so few and coarse that rows may be equal by chance."""
    chances = [np.sum((np.unique(column, return_counts=True)[1] / len(traits)) ** 2) for column in traits.T]
    log_chance_of_a_twin = np.log(chances).sum() + np.log(len(traits))
    if log_chance_of_a_twin > np.log(CHANCE_TWIN):
        return np.arange(len(traits))
    return np.array([row.tobytes() for row in traits], object)


def without_leaks(splits: list[Split], groups: np.ndarray, ids: list[str]) -> tuple[list[Split], list[Notice]]:
    """Return given folds, none of which trains on another row of a sample that it holds out, and warnings."""
    leaks = [split.train[np.isin(groups[split.train], groups[split.test])] for split in splits]
    separated = list(dict.fromkeys(ids[row] for leak in leaks for row in leak))
    if not separated:
        return splits, []
    cause = Notice(
        "separated_copies",
        "The given folds separate copies, or rows that share an ID and a class, such as {samples}",
        samples=separated,
    )
    if any(len(leak) > MOST_LEAKING * len(split.train) for leak, split in zip(leaks, splits, strict=True)):
        raise DataError(
            "leaking_folds",
            "{cause}, which would flatter the error rates. Put each sample's rows in one fold, give separate samples "
            "their own IDs, or leave `fold_column` out.",
            cause=cause,
        )
    kept = [replace(split, train=np.setdiff1d(split.train, leak)) for leak, split in zip(leaks, splits, strict=True)]
    warning = Notice(
        "leaks_left_out", "{cause}. No fold was trained on the other rows of a sample that it holds out.", cause=cause
    )
    return kept, [warning]


def without_unseen_classes(
    splits: list[Split], validation: Validation, y: np.ndarray, classes: list[str]
) -> list[Split]:
    """Return the splits, each testing only classes that it trains on. No classifier can name one that it never saw."""
    narrowed = [replace(split, test=split.test[np.isin(y[split.test], y[split.train])]) for split in splits]
    kept = [split for split in narrowed if len(split.test)]
    tested = np.concatenate([y[split.test] for split in narrowed])
    share_unseen = 1 - len(tested) / sum(len(split.test) for split in splits)
    has_uneven_repeats = validation.repeats > 1 and len(kept) < len(splits)
    leaves_one_class = share_unseen > 0 and len(np.unique(tested)) < 2
    if share_unseen > MOST_UNSEEN or has_uneven_repeats or leaves_one_class:
        unseen = {k for split in splits for k in set(y[split.test]) - set(y[split.train])}
        raise DataError(
            "unseen_classes",
            "{share:.0%} of the held-out samples are of classes that training then lacks ({classes}), so no "
            "error rate can be measured. {cause}",
            share=share_unseen,
            classes=[classes[k] for k in sorted(unseen)],
            cause=_why_classes_are_whole(validation),
        )
    return kept


def untested_classes(splits: list[Split], y: np.ndarray, classes: list[str]) -> list[str]:
    """Return the classes that no split holds out."""
    tested = {k for split in splits for k in y[split.test].tolist()}
    return [name for k, name in enumerate(classes) if k not in tested]


def _why_classes_are_whole(validation: Validation) -> Notice:
    if not validation.columns:
        return Notice(
            "classes_of_one_sample",
            "Each is a single sample, since copies and rows that share an ID stay together. Give separate samples "
            "their own IDs, or raise `min_class_size`.",
        )
    unit = "group" if validation.fold_column is None else "fold"
    return Notice(
        "column_holds_whole_classes",
        "The {unit}s in {column!r} hold whole classes. Give a `{unit}_column` whose values run across the classes, "
        "such as the genotype, or none.",
        unit=unit,
        column=validation.columns[0],
    )
