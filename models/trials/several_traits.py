"""Several traits of one trial: each one's values, as if it were trained alone, and all of them as cells."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag

from models.base.errors import DataError
from models.base.notices import Notice, Setting
from models.cells.phenotypes import Phenotypes
from models.fitting.observations import Observations
from models.trials.score_sheet import ScoreSheet
from models.trials.trait import Trait

SPARE_PLANTS = 10  # beyond two for each trait. Fewer could agree by chance
UNEXPLAINED_BY_ONE = 1e-3  # the least eigenvalue of the correlations: 1 - |r|, which rounding other units may leave
UNEXPLAINED_BY_SEVERAL = 1e-4  # many traits that are merely related come nearer to 0 than two do
INVOLVED = 0.05  # a trait's part in the sum that is constant


def about_trait(name: str, cause: str) -> Notice:
    """Return a warning that begins with its trait's name."""
    return Notice("about_trait", "{trait}: {cause}", trait=name, cause=cause)


@contextmanager
def naming(trait: Trait, traits: list[Trait]) -> Iterator[None]:
    """Begin any refusal with the trait's name. Its code and fields stay, and its remedies are this trait's."""
    try:
        yield
    except DataError as error:
        named = DataError(error.notice.code, "{trait}: {cause}", trait=trait.name, cause=error.notice)
        named.notice.view.fields = error.notice.view.fields | {"trait": trait.name}
        view = named.notice.view
        view.wording = [_among_traits(part, traits.index(trait)) for part in view.wording]
        named.notice = Notice.of(view)
        named.args = (named.notice,)
        raise named from None


def _among_traits(part: str | Setting, number: int) -> str | Setting:
    if isinstance(part, str) or not part.setting.startswith(Trait.prefix):
        return part
    return Setting(setting=f"traits[{number}].{part.setting.removeprefix(Trait.prefix)}", value=part.value)


def read_sheets(phenotypes: Phenotypes, traits: list[Trait], family_column: str | None) -> list[ScoreSheet]:
    """Return each trait's scores. None takes another's columns for conditions that its design left out."""
    scored = [column for trait in traits for column in [*trait.columns, trait.weight_column] if column]
    sheets = []
    for trait in traits:
        with naming(trait, traits):
            sheets.append(ScoreSheet.read(phenotypes, trait, family_column, other_traits=scored))
    return sheets


def shared_labels(sheets: list[ScoreSheet], ids: list[str], column: str) -> np.ndarray:
    """Return each plant's label in a column, in which its records of all traits must agree."""
    label_of: dict[str, str] = {}
    for sheet in sheets:
        for id, label in zip(sheet.ids, sheet.plant_labels(column).tolist(), strict=True):
            if label_of.setdefault(id, label) != label:
                raise DataError(
                    "plant_with_two_labels",
                    "{file}: {plant!r} has {label!r} in {column!r} for one trait and {other!r} for another, and needs "
                    "one label. To hold out some of a plant's traits only, name the rest in `scored_traits`.",
                    file=sheet.phenotypes.file,
                    plant=id,
                    column=column,
                    label=label_of[id],
                    other=label,
                )
    return np.array([label_of[id] for id in ids])


def as_cells(traits: list[Observations], plants: list[np.ndarray]) -> Observations:
    """Return the traits' observations one after another. `plants` has the numbers of each trait's plants among all."""
    trait = np.repeat(np.arange(len(traits)), [len(each) for each in traits])
    return Observations(
        plant=np.concatenate(plants),
        trait=trait,
        environment=np.zeros_like(trait),
        value=np.concatenate([each.value for each in traits]),
        weight=np.concatenate([each.weight for each in traits]),
        covariates=block_diag(*(each.covariates for each in traits)),
    )


def refuse_duplicates(cells: Observations, names: list[str]) -> None:
    """Refuse a trait that is another in other units, or a sum of others. Their covariance would have no inverse."""
    table = np.full((cells.plant.max() + 1, len(names)), np.nan)
    table[cells.plant, cells.trait] = cells.value
    for pair in combinations(range(len(names)), 2):
        if _dependent(table[:, pair], UNEXPLAINED_BY_ONE).any():
            raise DataError(
                "duplicated_traits",
                "{first!r} and {second!r} are the same trait but for their units, so neither can help the other. "
                "Leave one out of `traits`.",
                first=names[pair[0]],
                second=names[pair[1]],
            )
    dependent = _dependent(table, UNEXPLAINED_BY_SEVERAL)
    if dependent.any():
        raise DataError(
            "duplicated_traits",
            "One of {traits:20} is computed from the others, so it adds nothing. Leave it out of `traits`.",
            traits=[names[column] for column in np.flatnonzero(dependent)],
        )


def _dependent(table: np.ndarray, unexplained: float) -> np.ndarray:
    """Which columns have a weighted sum that is constant, among the plants that have them all."""
    complete = table[~np.isnan(table).any(axis=1)]
    if len(complete) < 2 * table.shape[1] + SPARE_PLANTS or not np.ptp(complete, axis=0).all():
        return np.zeros(table.shape[1], bool)
    variances, sums = np.linalg.eigh(np.corrcoef(complete.T))
    return (np.abs(sums[:, 0]) > INVOLVED) & (variances[0] < unexplained)
