"""The variable under which predictions are written: one of their own, never a measured one."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

from app.brapi.creating import create
from app.brapi.observations import zeros
from app.brapi.paging import record, records
from app.brapi.replies import Json, text
from app.brapi.server import AbsentError, Server, ServerError
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import plain

MEASURING = "measurement", "counting"  # classes of methods
LONGEST_TRAIT = 100  # characters of the measured trait's name, to leave room for the rest of a variable's
RELATIVE_ROUNDING = 1e-5  # as by a server that keeps six digits
ABSOLUTE_ROUNDING = 1e-6  # or six decimals


@dataclass(frozen=True)
class PredictedTrait:
    """What was predicted, and by what."""

    columns: list[str]  # of the measured trait
    field: str
    model: str

    @property
    def trait(self) -> str:
        """The name of the predicted trait on the server."""
        return f"{', '.join(map(_bare, self.columns))[:LONGEST_TRAIT].strip()} predicted {self.field}"

    @property
    def name(self) -> str:
        """The name of its variable, which also names the model."""
        return f"{self.trait} {self.collector}"

    @property
    def collector(self) -> str:
        """Who the server is told made the values."""
        return f"Roya {self.model}"

    @property
    def signature(self) -> str:
        """The collector that marks an observation as one of these predictions."""
        return f"{self.collector} {self.field}"


def same_value(written: str, value: float, tolerance: float = 0) -> bool:
    """Return whether a server's text is that value. A server may keep fewer digits than it was sent."""
    try:
        return math.isclose(float(written), value, rel_tol=RELATIVE_ROUNDING, abs_tol=max(tolerance, ABSOLUTE_ROUNDING))
    except ValueError:
        return False


def own_variable(server: Server, predicted: PredictedTrait, may_create: bool) -> Json | None:
    """Return the variable for these predictions, or None if there is none yet and none may be created."""
    found: dict[str, Json] = {}

    def read_back() -> dict[str, Json]:
        for row in records(server, "variables", observationVariableName=predicted.name):
            found.setdefault(_bare(text(row, "observationVariableName")), row)
        return found

    if predicted.name in read_back():
        return found[predicted.name]
    remedy = Notice(
        "create_variable",
        "Create a numerical variable there, such as {name!r}, and give its ID in `variable`.",
        name=predicted.name,
    )
    refusal = DataError(
        "variable_not_created", "The BrAPI server does not let Roya create variables. {remedy}", remedy=remedy
    )
    if not may_create:
        if server.calls and not server.offers("POST variables"):
            raise refusal
        return None
    try:
        reasons = create(server, "variables", {predicted.name: _definition(predicted)}, read_back)
    except AbsentError:
        raise refusal from None
    if reasons:
        raise ServerError(
            "variable_not_created",
            "The variable was not created. {reason} {remedy}",
            reason=reasons[predicted.name],
            remedy=remedy,
        )
    return found[predicted.name]


def given_variable(server: Server, id: str, predicted: PredictedTrait, study: str, values: Collection[float]) -> Json:
    """Return the user's variable, if it holds only these predictions, as their collector or their values tell."""
    variable = record(server, "variables", id)
    name = text(variable, "observationVariableName")
    remedy = Notice("choose_another_variable", "Give one that is only for these, or leave `variable` out.")
    names = {name, text(variable, "trait", "traitName")}
    method = text(variable, "method", "methodClass").lower()
    measured = {plain(_bare(each)) for each in names} & {plain(_bare(column)) for column in predicted.columns}
    if plain(_bare(name)) in measured or (measured and method != "computation") or method in MEASURING:
        raise DataError(
            "measured_variable",
            "The variable {name!r} is the measured trait, or is for measuring, and takes no predictions. {remedy}",
            name=name,
            remedy=remedy,
        )
    exact = set(map(repr, values))
    for row in chain(_observations(server, id, study), zeros(server, study, observationVariableDbId=id)):
        collector = text(row, "collector")
        value = text(row, "value")
        if collector == predicted.signature or value in ("", "NA"):
            continue
        if collector.startswith("Roya ") or not (value in exact or any(same_value(value, each) for each in values)):
            raise DataError(
                "variable_in_use",
                "The variable {name!r} holds other observations than these predictions. {remedy}",
                name=name,
                remedy=remedy,
            )
    return variable


def _observations(server: Server, variable: str, study: str) -> Iterator[Json]:
    """Return a variable's observations in every study, or in this one if the server demands a study."""
    rows = records(server, "observations", observationVariableDbId=variable)
    try:
        first = next(rows, None)
    except ServerError as error:
        if error.status != 400:
            raise
        return records(server, "observations", observationVariableDbId=variable, studyDbId=study)
    return chain([first] if first else [], rows)


def _bare(name: str) -> str:
    """Return a name without the '|' and ontology term that Breedbase adds."""
    return name.rpartition("|")[0].replace("|", " ").strip() or name


def _definition(predicted: PredictedTrait) -> Json:
    """Return the new variable as BrAPI describes one. The standard demands a `scaleDbId` even of a new scale."""
    return {
        "observationVariableName": predicted.name,
        "trait": {"traitName": predicted.trait, "status": "active"},
        "method": {
            "methodName": predicted.collector,
            "methodClass": "Computation",
            "description": "Genomic prediction",
        },
        "scale": {"scaleDbId": "", "scaleName": f"Predicted {predicted.field}", "dataType": "Numerical"},
    }
