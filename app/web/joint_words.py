"""A training on several environments or traits in words and tables, for the command line and the reports.

It reads a result as the API sends it, and imports nothing slow.
"""

from collections.abc import Iterator
from itertools import combinations
from math import isclose
from statistics import NormalDist
from typing import Any, NamedTuple

from app.web.glossary import label

Json = dict[str, Any]

JOINT_METHODS = ("gblup", "auto")
ALIKE = 0.8  # a genetic correlation from which two environments can share one selection
LEVEL = 0.025  # of the test that a correlation is below 1


class TextTable(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def overview(result: Json, row: Json) -> TextTable | None:
    """Return a line for each environment, with this row's ability there, or for each trait, with its best model's."""
    if result.get("environments"):
        abilities = row["environment_abilities"] or {}
        lines = [
            [
                *(each["name"], f"{each['plants']:,}", f"{each['records']:,}", f"{each['mean']:.4g}"),
                *(_heritability(result, each["name"]), _figure(abilities.get(each["name"]))),
            ]
            for each in result["environments"]
        ]
        headings = ["Environment", "Plants", "Records", "Mean", label("heritability"), label("predictive_ability")]
        return TextTable("Environments", headings, lines)
    if result.get("model_ids"):
        lines = [
            [
                *(best["trait"], f"{result['data']['plants_by_trait'][best['trait']]:,}"),
                *(
                    _heritability(result, best["trait"]),
                    _figure(best["predictive_ability"], best["predictive_ability_se"]),
                ),
            ]
            for best in best_rows(result)
        ]
        return TextTable("Traits", ["Trait", "Plants", label("heritability"), label("predictive_ability")], lines)
    return None


def best_rows(result: Json) -> list[Json]:
    """Return the leaderboard's row of each trait's best model."""
    return [row for row in result["leaderboard"] if row["model_id"] in result["model_ids"].values()]


def correlation_lines(result: Json, kind: str) -> dict[str, dict[str, str]]:
    """Return the `genetic` or `residual` correlations with their standard errors, by pair of names."""
    correlations = result.get(f"{kind}_correlations") or {}
    return {
        first: {second: _correlation(result, kind, first, second) for second in correlations} for first in correlations
    }


def findings(result: Json, row: Json) -> Iterator[str]:
    """Yield what modelling environments, or fitting this row's trait with others, found and gained."""
    if result.get("environments"):
        yield from _against_pooling(result["gain_over_pooling"])
        yield from _agreement(result)
        yield from pooling_caution(row)
    elif result.get("model_ids"):
        yield from _closest_trait(result, row["trait"])
        yield from _against_alone(row)


def pooling_caution(model: Json) -> Iterator[str]:
    """Yield a caution if a model with environments, or its row, cannot tell which plant suits which."""
    if model["pooled"] or model["method"] not in JOINT_METHODS:
        yield "This model pools the environments, so it ranks plants alike in all. GBLUP and auto can tell them apart."


def _against_pooling(gain: Json | None) -> Iterator[str]:
    if not gain or gain["difference"] is None:
        return
    verdicts = {
        "better": "Modelling the environments beats pooling them",
        "worse": "Modelling the environments does worse than pooling them",
        "noise": "Modelling the environments cannot be told apart from pooling them",
        None: "One held-out set cannot say whether modelling the environments beats pooling them",
    }
    yield f"{verdicts[gain['verdict']]}: GBLUP's predictive ability changes by {_difference(gain)}."
    yield (
        "Judge by that difference. A training without environments is measured against plants' means over all of "
        "them, which are easier to predict."
    )


def _agreement(result: Json) -> Iterator[str]:
    correlations = result["genetic_correlations"] or {}
    pairs = [
        (first, second) for first, second in combinations(correlations, 2) if correlations[first][second] is not None
    ]
    if not pairs:
        return
    first, second = min(pairs, key=lambda pair: correlations[pair[0]][pair[1]])
    lowest = correlations[first][second]
    figure = _correlation(result, "genetic", first, second)
    if lowest >= ALIKE:
        yield f"The environments seem to rank plants much alike: the lowest genetic correlation is {figure}."
        return
    is_common = len(pairs) > 1 and all(isclose(correlations[one][other], lowest) for one, other in pairs)
    pair = "any two" if is_common else f"{first} and {second}"
    found = f"between {pair} the genetic correlation is {figure}, where 1 is the same ranking"
    error = _error(result, "genetic", first, second)
    margin = NormalDist().inv_cdf(1 - LEVEL / (1 if is_common else len(pairs)))  # the lowest of many is low by chance
    if error is not None and lowest + margin * error < 1:
        yield f"The environments rank plants differently: {found}. Select for those that matter to you."
    else:
        yield f"The environments may rank plants differently: {found}."


def _closest_trait(result: Json, trait: str) -> Iterator[str]:
    correlations = (result["genetic_correlations"] or {}).get(trait, {})
    others = [name for name, correlation in correlations.items() if name != trait and correlation is not None]
    if others:
        closest = max(others, key=lambda name: abs(correlations[name]))
        figure = _correlation(result, "genetic", trait, closest)
        yield f"The {'strongest ' * (len(others) > 1)}genetic correlation of {trait} is with {closest}: {figure}."


def _against_alone(row: Json) -> Iterator[str]:
    trait = row["trait"]
    if row["gain_over_alone"] and row["gain_over_alone"]["difference"] is not None:
        yield f"For new plants, the joint model {_beside_alone(row['gain_over_alone'], trait)}."
    scored = row["when_scored"]
    if scored and scored["predictive_ability"] is not None:
        ability = _figure(scored["predictive_ability"], scored["predictive_ability_se"])
        gain = _beside_alone(scored["gain_over_alone"], trait)
        yield f"For plants already scored for the cheaper traits, its predictive ability is {ability}, which {gain}."


def _beside_alone(gain: Json, trait: str) -> str:
    verdicts = {
        "better": "beats",
        "worse": "does worse than",
        "noise": "cannot be told apart from",
        None: "differs from",
    }
    return f"{verdicts[gain['verdict']]} a model of {trait} alone: the difference is {_difference(gain)}"


def _difference(gain: Json) -> str:
    interval = " (95% interval {difference_low:+z.3f} to {difference_high:+z.3f})" if gain["verdict"] else ""
    return ("{difference:+z.3f}" + interval).format(**gain)


def _heritability(result: Json, name: str) -> str:
    return _figure((result["heritabilities"] or {}).get(name), (result["heritability_errors"] or {}).get(name))


def _correlation(result: Json, kind: str, first: str, second: str) -> str:
    return _figure(result[f"{kind}_correlations"][first][second], _error(result, kind, first, second))


def _error(result: Json, kind: str, first: str, second: str) -> float | None:
    errors = result[f"{kind}_correlation_errors"]
    return errors[first][second] if errors else None


def _figure(value: float | None, error: float | None = None) -> str:
    if value is None:
        return "-"
    return f"{value:z.2f}" + ("" if error is None else f" ± {error:.2f}")
