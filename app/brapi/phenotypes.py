"""Studies as phenotypes: a record for each observation unit or, where a variable was repeated, for each date."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from app.brapi.germplasm import IdFrom, germplasm_names, refuse_namesakes
from app.brapi.observations import study_observations
from app.brapi.paging import by_id, record, records
from app.brapi.replies import LONGEST_QUOTED_ID, LONGEST_TITLE, Json, at, listed, text, texts
from app.brapi.server import AbsentError, Server, ServerError
from app.formats.memory import admit_scores
from app.formats.notes import Understood
from app.formats.phenotypes.phenotype_limits import check_size
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import squeezed
from models.cells.phenotypes import Phenotypes

ID = "germplasm"
DESIGN = ID, "study", "year", "location", "replicate", "block", "row", "column", "entry_type", "unit", "level", "date"
LEVELS = {"rep": "replicate", "replicate": "replicate", "rep_no": "replicate", "block": "block", "block_no": "block"}
AXES = {"GRID_ROW": "row", "PLANTED_ROW": "row", "MEASURED_ROW": "row"}
AXES |= {"GRID_COL": "column", "PLANTED_INDIVIDUAL": "column", "MEASURED_COL": "column"}
UNITS_SHARE = 0.3  # of a study's part of the progress bar

Cells = dict[str, str]


class Observation(NamedTuple):
    year: str
    time: str
    variable: str
    value: str

    @property
    def date(self) -> str:
        """The day of its time stamp."""
        return self.time[: len("YYYY-MM-DD")]

    @classmethod
    def of(cls, row: Json) -> "Observation":
        """Return the observation that a row of the server's holds."""
        value = text(row, "value")
        variable = text(row, "observationVariableDbId") or text(row, "observationVariableName")
        return cls(
            text(row, "season", "year"), text(row, "observationTimeStamp"), variable, "" if value == "NA" else value
        )


def read_studies(
    server: Server, ids: list[str], id_from: IdFrom, progress: Callable[[float], None]
) -> tuple[str, Phenotypes, Understood]:
    """Return a name for the studies, their phenotypes, and how those were understood."""
    studies = {id: record(server, "studies", id) for id in ids}
    titles = _distinct({id: text(study, "studyName") or id for id, study in studies.items()})
    name = ", ".join(titles.values())[:LONGEST_TITLE]
    units, designs, observed, variables = _fetch_units(server, studies, titles, progress)
    plants = (
        [text(unit, "germplasmDbId") for unit in units] if id_from == "germplasm_id" else germplasm_names(server, units)
    )
    refuse_namesakes(plants, units)
    observed, variables = _apart_by_level(designs, observed, variables)
    rows = [
        (design | {ID: plant} | when, values)
        for plant, design, observations in zip(plants, designs, observed, strict=True)
        if plant
        for when, values in occasions(observations)
    ]
    if not any(values for _, values in rows):
        raise DataError(
            "no_observations", "{study} has no observations of any germplasm. Choose another `study`.", study=name
        )
    check_size(name, len(rows), len(DESIGN) + len(variables))
    admit_scores(name, len(rows), len(DESIGN) + len(variables))
    headers = _distinct({id: text(row, "observationVariableName") or id for id, row in variables.items()}, DESIGN)
    columns, warnings = _design_columns([design for design, _ in rows])
    columns |= {header: [values.get(id) or None for _, values in rows] for id, header in headers.items()}
    orphans = [design.get("unit") for plant, design in zip(plants, designs, strict=True) if not plant]
    warnings += _on_units(orphans, extra=len(rows) - len(units) + len(orphans))
    scales = {headers[id]: _scale(id, row) for id, row in variables.items()}
    table = Phenotypes(name, ID, [design[ID] for design, _ in rows], list(range(1, len(rows) + 1)), columns)
    return name, table, Understood(id_column=ID, studies=ids, scales=scales, warnings=warnings)


def _fetch_units(
    server: Server, studies: dict[str, Json], titles: dict[str, str], progress: Callable[[float], None]
) -> tuple[list[Json], list[Cells], list[list[Observation]], dict[str, Json]]:
    """The studies' units, each unit's design and observations, and the observed variables by ID."""
    units: list[Json] = []
    designs: list[Cells] = []
    observed: list[list[Observation]] = []
    variables: dict[str, Json] = {}
    for done, (id, study) in enumerate(studies.items()):
        own = list(records(server, "observationunits", studyDbId=id))
        progress((done + UNITS_SHARE) / len(studies))
        shared = {"study": titles[id], "year": _year(server, study), "location": text(study, "locationName")}
        units += own
        designs += [shared | design_of(unit) for unit in own]
        observed += _observations(server, id, own, variables)
        progress((done + 1) / len(studies))
    return units, designs, observed, variables


def _design_columns(designs: list[Cells]) -> tuple[dict[str, list[str | None]], list[Notice]]:
    """The columns of the design that say anything, and a warning if the units are of several levels."""
    columns = {column: [design.get(column) or None for design in designs] for column in DESIGN}
    warnings = []
    levels = sorted(set(filter(None, columns["level"])))
    if len(levels) > 1:
        warnings.append(
            Notice(
                "several_unit_levels",
                "The units are of several levels: {levels}. The column {column} tells them apart, and a variable "
                "that one study has at several levels has a column for each.",
                levels=levels,
                column="`level`",
            )
        )
    else:
        del columns["level"]
    return {column: cells for column, cells in columns.items() if any(cells)}, warnings


def _on_units(orphans: list[str | None], extra: int) -> list[Notice]:
    """Warnings of units without germplasm, and of the `extra` records that repeated observations give."""
    warnings = []
    if orphans:
        warnings.append(
            Notice(
                "units_without_germplasm",
                "{count} units have no germplasm, and are left out: {units}.",
                count=len(orphans),
                units=orphans,
            )
        )
    if extra:
        warnings.append(
            Notice(
                "repeated_observations",
                "Some units were observed repeatedly, which gives {count} more records than units.",
                count=extra,
            )
        )
    return warnings


def design_of(unit: Json) -> Cells:
    """Return the design columns that the unit fills."""
    position = at(unit, "observationUnitPosition")
    cells = {
        "unit": text(unit, "observationUnitName") or text(unit, "observationUnitDbId"),
        "location": text(unit, "locationName"),
        "entry_type": text(position, "entryType").lower(),
        "level": text(position, "observationLevel", "levelName").lower(),
    }
    for level in [*listed(position, "observationLevelRelationships"), at(position, "observationLevel")]:
        column = LEVELS.get(text(level, "levelName").lower())
        if column:
            cells[column] = text(level, "levelCode")
    for axis, usual in (("X", "GRID_COL"), ("Y", "GRID_ROW")):
        column = AXES.get(text(position, f"positionCoordinate{axis}Type").upper() or usual)
        if column:
            cells[column] = cells.get(column) or text(position, f"positionCoordinate{axis}")
    return {column: cell for column, cell in cells.items() if cell}


def occasions(observations: list[Observation]) -> Iterator[tuple[Cells, Cells]]:
    """Yield one unit's records: the year and date that its observations share, and its values by variable."""
    years = {each.year for each in observations} - {""}
    repeated = len({each.variable for each in observations}) < len(observations)
    groups: dict[tuple[str, str, int], list[Observation]] = defaultdict(list)
    times = Counter[tuple[str, str, str]]()
    for each in sorted(observations, key=lambda each: (each.year, each.time)):
        year = each.year if len(years) > 1 else ""
        date = each.date if repeated else ""
        times[year, date, each.variable] += 1
        repeat = times[year, date, each.variable]
        groups[year, date, repeat].append(each)
    for group in groups.values() or [[]]:
        found = {"year": {each.year for each in group} - {""}, "date": {each.date for each in group}}
        shared = {column: cells.pop() for column, cells in found.items() if len(cells) == 1}
        yield shared, {each.variable: each.value for each in group}


def _observations(server: Server, study: str, units: list[Json], variables: dict[str, Json]) -> list[list[Observation]]:
    """Return each unit's observations, and add their variables to `variables`."""
    described: dict[str, Json] = {}
    with suppress(AbsentError):
        described = {text(row, "observationVariableDbId"): row for row in records(server, "variables", studyDbId=study)}
    by_unit: dict[str, list[Observation]] = {text(unit, "observationUnitDbId"): [] for unit in units}
    for row in study_observations(server, study):
        unit = text(row, "observationUnitDbId")
        observation = Observation.of(row)
        if not unit or unit not in by_unit or not observation.variable:
            raise ServerError(
                "brapi_truncated",
                "The observation {observation!r} of the study {study!r} has no variable, or a "
                "unit that the server did not list, so the data may be truncated. Try again, or export a file.",
                observation=text(row, "observationDbId")[:LONGEST_QUOTED_ID],
                study=study,
            )
        by_unit[unit].append(observation)
        variables.setdefault(observation.variable, described.get(observation.variable, row))
    return [by_unit[text(unit, "observationUnitDbId")] for unit in units]


def _apart_by_level(
    designs: list[Cells], observed: list[list[Observation]], variables: dict[str, Json]
) -> tuple[list[list[Observation]], dict[str, Json]]:
    """A variable for each level, where a study has one at several: a plot is no replicate of the plants in it."""
    levels = defaultdict(set)
    for design, observations in zip(designs, observed, strict=True):
        for each in observations:
            if each.value and "level" in design:
                levels[design["study"], each.variable].add(design["level"])
    mixed = {id for (_, id), found in levels.items() if len(found) > 1}
    parted = {id: variable for id, variable in variables.items() if id not in mixed}

    def at_level(observation: Observation, level: str) -> Observation:
        id = observation.variable
        if id not in mixed:
            return observation
        name = text(variables[id], "observationVariableName") or id
        parted[f"{id} ({level})"] = variables[id] | {"observationVariableName": f"{name} ({level})"}
        return observation._replace(variable=f"{id} ({level})")

    return [
        [at_level(each, design.get("level", "no level")) for each in observations]
        for design, observations in zip(designs, observed, strict=True)
    ], parted


def _year(server: Server, study: Json) -> str:
    """Return a study's years, from its seasons' IDs or else its start. Breedbase's IDs are the years themselves."""
    ids = texts(study, "seasons")
    seasons = by_id(server, "seasons", ids) if server.offers("GET seasons") and not server.is_breedbase else {}
    years = {text(seasons, id, "year") or (id if re.fullmatch(r"(19|20)\d\d", id) else "") for id in ids} - {""}
    return "/".join(sorted(years)) or text(study, "startDate")[: len("YYYY")]


def _distinct(names: dict[str, str], taken: tuple[str, ...] = ()) -> dict[str, str]:
    """Names by ID. One that is not unique is followed by its ID."""
    uses = Counter(map(squeezed, [*names.values(), *taken]))
    return {id: name if uses[squeezed(name)] == 1 else f"{name} [{id}]" for id, name in names.items()}


def _scale(id: str, variable: Json) -> Json:
    """Return what the server says of a variable's trait, units and valid values."""
    scale = at(variable, "scale")
    valid = at(variable, "scale", "validValues")
    found = {
        "variable_id": text(variable, "observationVariableDbId") or id,
        "trait": text(variable, "trait", "traitName"),
        "scale": text(scale, "scaleName"),
        "data_type": text(scale, "dataType"),
        "units": text(scale, "units"),
        "minimum": text(valid, "minimumValue") or text(valid, "min"),
        "maximum": text(valid, "maximumValue") or text(valid, "max"),
        "categories": {text(each, "value"): text(each, "label") for each in listed(valid, "categories")},
    }
    return {name: value for name, value in found.items() if value}
