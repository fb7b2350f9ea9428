"""Years and sites, which must never be averaged over unnoticed."""

import json

import numpy as np
from scipy.special import fdtrc

from app.formats.phenotypes.appending import SOURCE
from app.formats.text.names import ENVIRONMENT_NAME, named
from models.design import count, crossed, nests, representatives
from models.errors import DataError, examples
from models.evaluations import Scoring
from worker.trials.sheet import ScoreSheet
from worker.trials.terms import Layout

GROUP = "trial_group"  # the column in which an adjustment names `Trial.groups`
CHANCE = 0.01  # below which environments are taken to differ


def environment_columns(sheet: ScoreSheet, scoring: Scoring) -> list[str]:
    """The columns that are evidently a year, a site or the like, and are not all one."""
    phenotypes = sheet.phenotypes
    taken = {*sheet.names, phenotypes.id_column, scoring.date_column and phenotypes.column_name(scoring.date_column)}
    evident = named(ENVIRONMENT_NAME, [column for column in phenotypes.columns if column not in taken])
    return [column for column in evident if np.ptp(sheet.levels(column)) > 0]


def overlooked(sheet: ScoreSheet, scoring: Scoring, layout: Layout) -> list[str]:
    """Those that the design does not account for, less any that others imply. With none, an appended file is one."""
    terms = [term.levels for term in layout.fixed + layout.random if term.role == "removed"]
    columns = sorted(environment_columns(sheet, scoring), key=lambda column: -count(sheet.levels(column)))
    if not (columns or scoring.date_column):
        columns = [name for name in (SOURCE, GROUP) if name in sheet.phenotypes.columns and np.ptp(sheet.levels(name))]
    found: list[str] = []
    for column in columns:
        levels = sheet.levels(column)
        if column not in layout.covariates and not any(nests(term, levels) for term in terms):
            found.append(column)
            terms.append(crossed(*map(sheet.levels, found)))
    return found


def refuse_unfair_averages(sheet: ScoreSheet, columns: list[str]) -> None:
    """Averages over environments compare plants fairly only if every plant has the same share of each."""
    environments = crossed(*map(sheet.levels, columns))
    if nests(sheet.plants, environments):
        _refuse_unlike_environments(sheet, columns, environments[representatives(sheet.plants)])
        return
    cells = crossed(sheet.plants, environments)
    shares = np.bincount(cells)[cells] / np.bincount(sheet.plants)[sheet.plants]
    if not np.allclose(shares, np.bincount(environments)[environments] / len(cells), rtol=1e-9, atol=0):
        term, replicated = ":".join(columns), count(cells) < count(crossed(sheet.rows))
        design = {"fixed": [term], "random": ["id", f"id:{term}"] if replicated else ["id"]}
        raise DataError(
            f"{sheet.phenotypes.file}: plants have records that differ in {examples(columns)}, and were not all scored "
            "equally in the same ones, so combining them would favour plants scored in the milder ones. "
            f'Adjust for that: send "design": {json.dumps(design, ensure_ascii=False)}.'
        )


def _refuse_unlike_environments(sheet: ScoreSheet, columns: list[str], by_plant: np.ndarray) -> None:
    """Each plant is in one. A difference among them could be the weather's or the plants', and an F test finds it."""
    y = np.bincount(sheet.plants, sheet.scores) / np.bincount(sheet.plants)
    means = np.bincount(by_plant, y) / np.bincount(by_plant)
    between, within = len(means) - 1, len(y) - len(means)
    ratio = means[by_plant].var() / between * within / max((y - means[by_plant]).var(), 1e-12 * y.var(), 1e-300)
    if fdtrc(between, within, ratio) < CHANCE:
        design = json.dumps({"fixed": [":".join(columns)]}, ensure_ascii=False)
        raise DataError(
            f"{sheet.phenotypes.file}: mean scores run from {means.min():.3g} to {means.max():.3g} across "
            f"{examples(columns)}, and no plant was scored in two of them. If the conditions differed, "
            f'send "design": {design}. If only the plants did, send "design": {{"random": ["id"]}}.'
        )


def notices(columns: list[str]) -> list[str]:
    return [
        f"Records differ in {column!r}, which was not fitted. To fit its effects, name it in a design's `fixed`."
        for column in columns
    ]
