"""Which samples each fit is tested on. Every method of a job gets the same splits."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator
from scipy.sparse import coo_array

from models.base.errors import DataError
from models.base.parameters import Parameters
from models.base.record import Record

MIN_TRAINING_SAMPLES = 5
MOST_SPLITS = 5000  # which bounds a job's time and its stored predictions


class Split(Record, tag="split"):
    repeat: int
    fold: str
    train: np.ndarray
    test: np.ndarray


class Validation(Parameters):
    """Repeated k-fold (5 folds once, by default), repeated holdout, given folds, or each year from those before it."""

    folds: int | None = Field(None, ge=2, le=100)
    holdout: float | None = Field(None, gt=0, lt=1, description="The share held out in each repeat")
    fold_column: str | None = Field(None, description="One fold for each value: a given split, a family, a year")
    repeats: int = Field(1, ge=1, le=1000)
    group_column: str | None = Field(None, description="Samples that share a value stay together")
    untested_column: str | None = Field(
        None, description="Trainings only. Random folds hold out a plant's records at one value of it, such as a site"
    )
    forward: str | None = Field(
        None, description="Trainings only. A column of years: each is predicted from earlier ones"
    )

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        if sum(scheme is not None for scheme in (self.folds, self.holdout, self.fold_column)) > 1:
            raise ValueError("give only one of `folds`, `holdout` and `fold_column`")
        if self.forward is not None and (self.folds or self.holdout or self.repeats > 1 or len(self.columns) > 1):
            raise ValueError("the years give the folds, so `forward` takes no other setting of `validation`")
        if self.fold_column is not None and self.untested_column is not None:
            raise ValueError("give only one of `fold_column` and `untested_column`")
        if self.fold_column is not None and (self.repeats > 1 or self.group_column is not None):
            raise ValueError("given folds are obeyed exactly, so `fold_column` takes no `repeats` or `group_column`")
        if (self.folds or 5) * self.repeats > MOST_SPLITS:
            raise ValueError("`folds` times `repeats` can be 5,000 at most")
        return self

    @property
    def columns(self) -> list[str]:
        named = (self.fold_column, self.group_column, self.untested_column, self.forward)
        return [column for column in named if column is not None]

    def draw(self, groups: np.ndarray, seed: int, strata: np.ndarray | None = None) -> list[Split]:
        """Return random splits that divide no group, and keep any strata's shares. Both are numbered from 0."""
        random = np.random.default_rng(seed)
        sizes = np.bincount(groups)
        folds = self.folds or 5
        if len(sizes) < (2 if self.holdout else folds):
            raise DataError(
                "too_few_groups",
                "The {samples} samples form only {groups} separate group(s), once duplicates and "
                "`group_column` are kept together. Ask for fewer folds, or use smaller groups.",
                samples=len(groups),
                groups=len(sizes),
            )
        splits = []
        for repeat in range(1, self.repeats + 1):
            order = random.permutation(len(sizes))
            if strata is not None:
                shares = [self.holdout, 1 - self.holdout] if self.holdout else [1 / folds] * folds
                fold_of = _deal_by_strata(order, groups, strata, np.array(shares))[groups]
                splits += [_split(repeat, str(k + 1), fold_of == k) for k in range(1 if self.holdout else folds)]
            elif self.holdout:
                taken = np.argmin(np.abs(np.cumsum(sizes[order])[:-1] - self.holdout * len(groups))) + 1
                splits.append(_split(repeat, "1", np.isin(groups, order[:taken])))
            else:
                fold_of = _deal(order, sizes, folds)[groups]
                splits += [_split(repeat, str(fold + 1), fold_of == fold) for fold in range(folds)]
        return splits


def given_splits(labels: np.ndarray) -> list[Split]:
    """Return a split for each label, which holds out the rows that have it."""
    folds = sorted(set(labels.tolist()), key=lambda label: (len(label), label))
    return [_split(1, fold, labels == fold) for fold in folds]


def calibration_splits(splits: list[Split], groups: np.ndarray, seed: int) -> list[Split]:
    """Return inner splits to calibrate probabilities on, or none if the job's own splits can calibrate each other."""
    if len(splits) > 1:
        return []
    rows = splits[0].train if splits else np.arange(len(groups))
    inner = Validation().draw(np.unique(groups[rows], return_inverse=True)[1], seed)
    return [Split(0, split.fold, rows[split.train], rows[split.test]) for split in inner]


def _deal(order: np.ndarray, sizes: np.ndarray, folds: int) -> np.ndarray:
    """Each group's fold: in turn they join the emptiest. Single plants come last, to even the folds out."""
    fold_of = np.empty(len(sizes), int)
    totals = [0] * folds
    for group in order[np.argsort(sizes[order] == 1, kind="stable")]:
        fold = totals.index(min(totals))
        fold_of[group] = fold
        totals[fold] += sizes[group]
    return fold_of


def _deal_by_strata(order: np.ndarray, groups: np.ndarray, strata: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each group's fold: the largest first, they join the one least filled with their strata, or else the emptiest."""
    members = coo_array((np.ones(len(groups)), (groups, strata))).toarray()
    sizes = members.sum(axis=1)
    weights = members / np.maximum(members.sum(axis=0), 1)
    fold_of = np.empty(len(order), int)
    held = np.zeros((len(shares), members.shape[1]))
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        crowding = (held + members[group] / 2) @ (weights[group] + 1e-9) / shares
        is_begun = held.any(axis=1)
        fold = crowding.argmin() if is_begun.all() else is_begun.argmin()
        fold_of[group] = fold
        held[fold] += members[group]
    return fold_of


def _split(repeat: int, fold: str, held_out: np.ndarray) -> Split:
    left = int((~held_out).sum())
    if left < MIN_TRAINING_SAMPLES:
        raise DataError(
            "too_few_to_train",
            "Holding out fold {fold!r} leaves {samples} samples to train on, and {needed} are needed. "
            "Change `validation`.",
            fold=fold,
            samples=left,
            needed=MIN_TRAINING_SAMPLES,
        )
    return Split(repeat, fold, np.flatnonzero(~held_out), np.flatnonzero(held_out))


def fit_seed(job_seed: int, split: int | None) -> int:
    """Return the seed of a split's fit, or of the final one. It depends on nothing else that a job does."""
    return int(np.random.SeedSequence([job_seed, 0 if split is None else split + 1]).generate_state(1)[0])
