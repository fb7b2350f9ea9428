"""A design's terms in a table: their columns, their levels, and what becomes of their effects."""

from dataclasses import dataclass, replace

import numpy as np

from models.base.errors import DataError
from models.cells.names import LAYOUT_NAME, PARENT_NAME, WITHIN_FIELD_NAME, named, term_columns
from models.numerics.levels import count, crossed, nests
from models.trials.adjustment import RESIDUAL
from models.trials.design import Design, Role, Term
from models.trials.score_sheet import ScoreSheet


@dataclass(frozen=True)
class Layout:
    """A design whose terms have a level for each score."""

    fixed: list[Term]
    random: list[Term]
    covariates: list[str]
    columns: list[str]  # of all terms, but for the ID

    @classmethod
    def read(cls, sheet: ScoreSheet, design: Design) -> "Layout":
        """Return the design's terms with their levels in this table, and with the plant among them."""
        phenotypes = sheet.phenotypes
        plant = [phenotypes.id_column]  # the columns of the plant's own term

        def columns_of(terms: list[str]) -> dict[str, list[str]]:
            return {term: term_columns(term, list(phenotypes.columns), plant[0], phenotypes.file) for term in terms}

        fixed = columns_of(design.fixed)
        nuisance = columns_of(design.nuisance or [])
        random = columns_of(default_interactions(sheet, fixed) if design.random is None else design.random)
        if plant in fixed.values():
            random = {term: columns for term, columns in random.items() if columns != plant}
        elif plant not in random.values():  # or other terms would absorb differences among plants
            random = {"id": plant} | random
        covariates = [phenotypes.column_name(column) for column in design.covariates]
        used = sorted({column for columns in [*fixed.values(), *random.values()] for column in columns} - {*plant})
        _refuse_trait_in_design(sheet, [*used, *covariates])
        _check_random_terms(random, nuisance, plant)

        def random_term(name: str, columns: list[str]) -> Term:
            levels = sheet.factor(columns)
            if columns == plant:
                return Term(name, levels, "plant")
            if design.nuisance is None:
                return Term(name, levels, _evident_role(sheet, name, columns, levels))
            retained: Role = "kept" if nests(sheet.plants, levels) else "error"
            return Term(name, levels, "removed" if columns in nuisance.values() else retained)

        return cls(
            [
                Term(name, sheet.factor(parts), "plant" if parts == plant else "removed")
                for name, parts in fixed.items()
            ],
            [random_term(name, columns) for name, columns in random.items()],
            covariates,
            used,
        )

    def with_blocks(self, sheet: ScoreSheet, column: str) -> "Layout":
        """Return this layout, with a column's effects within each environment as a random term to remove."""
        columns = [*(name for name in self.columns if name in sheet.environment_columns), column]
        blocks = Term(":".join(columns), sheet.factor(columns), "removed")
        return replace(self, random=[*self.random, blocks], columns=sorted({*self.columns, column}))

    @property
    def is_empty(self) -> bool:
        return not self.columns and not self.covariates


def default_interactions(sheet: ScoreSheet, fixed: dict[str, list[str]]) -> list[str]:
    """Return a random term for the plant in each fixed environment, since its replicates there share that effect."""
    columns = list(dict.fromkeys(column for parts in fixed.values() for column in parts))
    environments = list(dict.fromkeys(name for parts in fixed.values() for name in _environments_among(sheet, parts)))
    plots = sheet.plots(columns) if sheet.declares_plots else crossed(sheet.rows)
    terms: dict[str, np.ndarray] = {}
    for parts in [*([name] for name in environments), environments]:
        cells = crossed(sheet.plants, sheet.factor(parts))
        is_new = not any(count(cells) == count(known) and nests(cells, known) for known in terms.values())
        if is_new and count(sheet.plants) < count(cells) < count(plots):
            terms[":".join(["id", *parts])] = cells
    return list(terms)


def _environments_among(sheet: ScoreSheet, columns: list[str]) -> list[str]:
    """Of one term. Beside an evident environment, as in `site:set`, other columns only divide it."""
    possible = [name for name in columns if name != sheet.phenotypes.id_column and ":" not in name]
    evident = [name for name in possible if name in sheet.environment_columns]
    return evident or [name for name in possible if not named(WITHIN_FIELD_NAME, [name])]


def _evident_role(sheet: ScoreSheet, name: str, columns: list[str], levels: np.ndarray) -> Role:
    constant = nests(sheet.plants, levels)
    parental = named(PARENT_NAME, columns) == columns
    if parental and not constant:
        for column in columns:
            sheet.plant_labels(column)  # refuses a plant with two fathers, whose effect would pass for a nuisance
    if nests(levels, sheet.plants):
        return "kept" if constant else "error"
    if not constant or count(levels) == 1 or named(LAYOUT_NAME, columns):
        return "removed"
    if parental:
        return "kept"
    raise DataError(
        "unclear_random_term",
        "The random term {term!r} is the same in all of a plant's records, so it could be genetic, like a family, or "
        "part of the layout, like a block. List the random terms to remove in `nuisance`; [] keeps them all.",
        term=name,
    )


def _refuse_trait_in_design(sheet: ScoreSheet, columns: list[str]) -> None:
    """Refuse a design whose columns include one that holds the trait."""
    own = sorted({*columns} & {*sheet.names})
    if own:
        raise DataError(
            "trait_in_design",
            "{columns} holds the trait, so it cannot be in the design too. Leave it out.",
            columns=own,
        )


def _check_random_terms(random: dict[str, list[str]], nuisance: dict[str, list[str]], plant: list[str]) -> None:
    """Refuse a random term named like the residual, and a nuisance term that is not random or is the plant's."""
    if RESIDUAL in random:
        raise DataError(
            "term_named_residual",
            "{term!r} names the residual, which is always fitted. Rename the column.",
            term=RESIDUAL,
        )
    stray = [term for term, columns in nuisance.items() if columns not in random.values() or columns == plant]
    if stray:
        raise DataError(
            "nuisance_not_random",
            "`nuisance` has {terms}, and takes only terms of `random` other than 'id'. Fixed terms are always removed.",
            terms=stray,
        )
