"""The service's warnings and refusals in a command's words: with its options in place of a request's fields."""

import re
import shlex
from typing import Any

import typer

Json = dict[str, Any]

# Refusals whose remedy is a route in the API and a command here. They are filled in with the refusal's fields.
UNKNOWN_MODEL = "There is no model {id!r}. `roya models` lists them."
OWN_WORDING = {
    "latest_job_deleted": (
        "The latest job, {job!r}, was deleted, and left {models}. Name a model: `roya models` lists them."
    ),
    "latest_job_without_model": "The latest {kind} has no model ({status}). Name a model: `roya models` lists them.",
}
OF_A_TRAIT = re.compile(r"traits\[(?P<number>\d+)\]\.(?P<name>\w+)")
OF_A_MODEL = {"weight", "desired_gain", "cull_at", "min_probability_resistant"}  # in a selection or a plan

_options: dict[str, str] = {}  # those of the running command, by the name of their parameter


def learn_options(context: typer.Context) -> None:
    """Note the options of the command that is about to run."""
    command = context.command.commands[context.invoked_subcommand]  # type: ignore[attr-defined]
    _options.clear()
    _options.update({each.name: each.opts[0] for each in command.params if each.opts[0].startswith("--")})


def worded(notice: Json) -> str:
    """Return the text of a warning or a refusal, from its code and its wording."""
    fields = notice["fields"]
    if notice["code"] == "not_found" and fields.get("kind") == "model":
        return UNKNOWN_MODEL.format(**fields)
    if notice["code"] in OWN_WORDING:
        return OWN_WORDING[notice["code"]].format(**fields)
    text = "".join(part if isinstance(part, str) else as_option(**part) for part in notice["wording"])
    text = text.removeprefix("`body`: ")  # a command has none
    is_of_another_kind = any(remedy["setting"] == "kind" for remedy in notice.get("remedies", []))
    if is_of_another_kind and "phenotypes" in _options:
        return f"{text} This command takes genotypes as its argument, and scores after --phenotypes."
    return text


def refusal_of(problem: Json) -> str:
    """Return the text of a refusal. One from release 0.1.0 has its text alone."""
    return worded(problem) if problem.get("wording") else problem["detail"]


def warnings_of(result: Json) -> list[str]:
    """Return the texts of a result's warnings. A service of release 0.1.0 sends them with no notices."""
    return [worded(notice) for notice in result["notices"]] if "notices" in result else result["warnings"]


def as_option(setting: str, value: Any = None) -> str:
    """Return a setting of the request, with any value to send, as this command takes it."""
    of_a_trait = OF_A_TRAIT.fullmatch(setting)
    if of_a_trait and "also_trait" in _options:
        return _of_fitted_trait(int(of_a_trait["number"]), of_a_trait["name"], value)
    if "units" in _options and setting.rpartition(".")[2] in OF_A_MODEL:
        return f"{setting.rpartition('.')[2]}= in --model"
    if setting == "traits" and "also_trait" in _options:
        return "--trait and --also-trait"
    if setting == "validation" and "folds" in _options:
        return "the Validation options"
    is_nested = setting.count(".") > 1 or "[" in setting  # as a method's parameter is, which has no option of its own
    name = setting if is_nested else setting.rpartition(".")[2]
    if isinstance(value, dict):
        return f"add {_design_options(value)}"
    if value is not None:
        return _with_value(name, value)
    if name == "design" and "fixed" in _options:
        return "--fixed and --random"
    return _options.get(name) or _options.get(name.removesuffix("s")) or f"`{setting}`"


def _of_fitted_trait(number: int, name: str, value: Any) -> str:
    """Return a setting of one of a training's traits. The first has options, and the others are words."""
    if number == 0:
        return as_option(name, value)
    return f"{name}={'' if value is None else value} in --also-trait{f' number {number}' * (number > 1)}"


def _with_value(name: str, value: Any) -> str:
    if name in _options:
        return f"{_options[name]} {shlex.quote(str(value))}"
    return f"--read {name}={value}" if "read" in _options else f"{name}={value}"


def _design_options(design: dict[str, list[str]]) -> str:
    """
    >>> _design_options({"fixed": ["year", "sowing date"], "covariates": ["height"]})
    "--fixed year --fixed 'sowing date' --covariate height"
    """
    return " ".join(
        f"--{kind.removesuffix('s')} {shlex.quote(term)}" for kind, terms in design.items() for term in terms
    )
