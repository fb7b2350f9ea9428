"""Predictions as a study's observations, one for each germplasm. Nothing on the server is ever changed or repeated."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from app.brapi.creating import create
from app.brapi.germplasm import germplasm_names
from app.brapi.observations import study_observations
from app.brapi.paging import having, records
from app.brapi.replies import Json, text, texts
from app.brapi.server import AbsentError, Server, ServerError
from app.brapi.variables import same_value
from models.base.notices import Notice

ROUNDING = 0.01  # of the predictions' range: how far a server may round a value
LONGEST_VALUE = 40  # characters of a server's value that a message shows


@dataclass
class Writer:
    """Its steps go in the order of its methods. Each moves the IDs that it settles out of `pending`."""

    server: Server
    study: str
    pending: dict[str, float]
    germplasm: dict[str, str] = field(default_factory=dict)  # the server's ID for each of ours
    units: list[Json] = field(default_factory=list)
    already_there: int = 0
    rejected: dict[str, str] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._tolerance = ROUNDING * (max(self.pending.values()) - min(self.pending.values()))

    def match(self, by_name: bool) -> None:
        """Find each plant's germplasm. The study's own come before others of the same name."""
        self._read_units()
        key = "germplasmName" if by_name else "germplasmDbId"
        ids = [text(unit, "germplasmDbId") for unit in self.units]
        found: dict[str, set[str]] = defaultdict(set)
        for name, id in zip(germplasm_names(self.server, self.units) if by_name else ids, ids, strict=True):
            if id:
                found[name].add(id)
        for row in having(self.server, "germplasm", key, self.pending.keys() - found.keys()):
            found[text(row, key)].add(text(row, "germplasmDbId"))
        self.unmatched = [id for id in self.pending if not found[id]]
        self.pending = {id: value for id, value in self.pending.items() if found[id]}
        self._reject({id: "Several germplasm have this name." for id in self.pending if len(found[id]) > 1})
        self.germplasm = {id: min(found[id]) for id in self.pending}

    def skip_written(self, variable: Json) -> None:
        """Settle the plants for which the variable already holds a value."""
        for id, values in self._written(variable).items():
            other = self._other_value(id, values)
            if other:
                self._reject({id: f"The variable already holds {other} for it, which is not overwritten."})
            else:
                self.already_there += 1
                del self.pending[id]

    def lacking_units(self, variable: Json | None) -> list[str]:
        """Return the IDs whose germplasm has no unit that stands for it as a whole."""
        own = self._units_at(_level_for(variable))
        return [id for id in self.pending if id not in own]

    def add_units(self, variable: Json) -> list[Notice]:
        """Create the units that are lacking, and return warnings. Where the server makes none, a plot will do."""
        level = _level_for(variable)

        def read_back() -> dict[str, str]:
            self._read_units()
            return self._units_at(level)

        rows = {
            id: {
                "studyDbId": self.study,
                "germplasmDbId": self.germplasm[id],
                "observationUnitName": f"{id} {level} {self.study}",
                "observationUnitPosition": {"observationLevel": {"levelName": level, "levelCode": id}},
            }
            for id in self.lacking_units(variable)
        }
        try:
            reasons = create(self.server, "observationunits", rows, read_back)
        except AbsentError:
            reasons = dict.fromkeys(rows, "The server does not let Roya create units. Add it to the study there.")
        usable = self._usable_units(variable)
        self._reject({id: f"It has no unit in the study. {why}" for id, why in reasons.items() if id not in usable})
        on_plots = len(reasons.keys() & usable.keys())
        warning = Notice(
            "written_on_plots",
            "The server made no {level} unit for {count} germplasm, so their values go on their first plots.",
            level="`entry`",
            count=on_plots,
        )
        return [warning] if on_plots else []

    def write(self, variable: Json, shared: Json, progress: Callable[[float], None]) -> list[Notice]:
        """Write the values, each with the `shared` fields, and return the warnings that reading them back gives."""
        units = self._usable_units(variable)
        shown: dict[str, list[str]] = {}
        shared = shared | {
            "studyDbId": self.study,
            "observationVariableDbId": text(variable, "observationVariableDbId"),
        }
        rows = {
            id: shared | {"observationUnitDbId": units[id], "germplasmDbId": self.germplasm[id], "value": repr(value)}
            for id, value in self.pending.items()
        }

        def read_back() -> dict[str, list[str]]:
            shown.update(self._written(variable))
            return shown

        try:
            self._reject(create(self.server, "observations", rows, read_back, progress))
        except ServerError as error:
            with suppress(ServerError):
                read_back()
            raise ServerError(
                "brapi_write_interrupted",
                "{cause} {arrived:,} of the {values:,} values to be written were seen to arrive.",
                cause=error.notice,
                arrived=len(shown),
                values=len(rows),
            ) from None
        for id, value in list(self.pending.items()):
            other = self._other_value(id, shown[id])
            if other:
                self._reject({id: f"The server stored {other} where {value:.6g} was sent. Delete that there."})
        twice = [id for id in self.pending if len(shown[id]) > 1]
        warning = Notice(
            "written_twice", "{count} plants have their value more than once: {plants}.", count=len(twice), plants=twice
        )
        return [warning] if twice else []

    def _other_value(self, id: str, values: list[str]) -> str | None:
        """The first of the server's values that is not the plant's prediction."""
        others = [value for value in values if not same_value(value, self.pending[id], self._tolerance)]
        return others[0][:LONGEST_VALUE] if others else None

    def _reject(self, reasons: dict[str, str]) -> None:
        self.rejected |= reasons
        for id in reasons:
            del self.pending[id]

    def _read_units(self) -> None:
        self.units = list(records(self.server, "observationunits", studyDbId=self.study))

    def _units_at(self, level: str | None) -> dict[str, str]:
        """For each ID, its germplasm's first unit of that level, or of any."""
        first: dict[str, str] = {}
        for unit in self.units:
            own = text(unit, "observationUnitPosition", "observationLevel", "levelName")
            is_ours = text(unit, "observationUnitName").endswith(f" {level} {self.study}")  # if its level was not kept
            if not level or own.lower() == level.lower() or is_ours:
                first.setdefault(text(unit, "germplasmDbId"), text(unit, "observationUnitDbId"))
        return {id: first[germplasm] for id, germplasm in self.germplasm.items() if germplasm in first}

    def _usable_units(self, variable: Json) -> dict[str, str]:
        """Return the unit on which each plant's value goes: one of the right level, or else its first plot."""
        level = _level_for(variable)
        return (self._units_at(None) if level == "entry" else {}) | self._units_at(level)

    def _written(self, variable: Json) -> dict[str, list[str]]:
        """The variable's values in the study, on any unit, for the pending IDs that have some."""
        owners = {text(unit, "observationUnitDbId"): text(unit, "germplasmDbId") for unit in self.units}
        wanted = text(variable, "observationVariableDbId")
        values = defaultdict(list)
        for row in study_observations(self.server, self.study, observationVariableDbId=wanted):
            if text(row, "value") not in ("", "NA"):
                owner = owners.get(text(row, "observationUnitDbId")) or text(row, "germplasmDbId")
                values[owner].append(text(row, "value"))
        return {id: values[self.germplasm[id]] for id in self.pending if self.germplasm[id] in values}


def _level_for(variable: Json | None) -> str:
    """Return the level of unit that takes the values. BMS takes a variable for means only on units of that level."""
    return "MEANS" if "MEANS" in map(str.upper, texts(variable, "contextOfUse")) else "entry"
