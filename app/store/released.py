"""What earlier releases stored, brought to today's format. Every migration of a stored record lies here.

A migration rewrites the JSON tree alone, and knows no class, so that it holds however the code changes. Version 1, of
release 0.1.0, named each record by its class. That release stored warnings and reasons as text alone.
"""

import json
import re
from typing import Any

Node = dict[str, Any]

TAGS_OF_VERSION_1 = {
    "Aliases": "aliases",
    "AnnFit": "ann_fit",
    "AutoFit": "auto_fit",
    "BoostedVotesFit": "boosted_votes_fit",
    "Calibration": "calibration",
    "Classification": "scaled_classifier",
    "Deviations": "posterior_deviations",
    "DiscriminantFit": "discriminant_fit",
    "DominanceCodes": "dominance_codes",
    "ElmFit": "elm_fit",
    "FinalClassifier": "final_classifier",
    "FinalFit": "final_fit",
    "GblupFit": "gblup_fit",
    "Genotypes": "genotypes",
    "Grid": "parameter_grid",
    "HeldOutClasses": "held_out_classes",
    "HeldOutPredictions": "held_out_predictions",
    "Identifier": "trained_classifier",
    "Inputs": "network_inputs",
    "Linear": "linear_effects",
    "LinearFit": "linear_fit",
    "MarkerReference": "marker_reference",
    "Markers": "markers",
    "MlpFit": "mlp_fit",
    "Network": "network",
    "Novelty": "outlier_rule",
    "OneTreeFit": "one_tree_fit",
    "Panel": "panel",
    "Phenotypes": "phenotypes",
    "Plants": "plants",
    "Population": "population",
    "PosteriorFit": "posterior_fit",
    "Predictions": "predictions",
    "Predictor": "trained_model",
    "QualityTables": "quality_tables",
    "RandomLayer": "random_layer",
    "RbfFit": "rbf_fit",
    "Reference": "kinship_reference",
    "RkhsFit": "rkhs_fit",
    "Rows": "rows",
    "Scaling": "scaling",
    "ScoreLink": "score_link",
    "Scoreboard": "search_results",
    "SearchedFit": "searched_fit",
    "SelectedFit": "selected_fit",
    "Sheet": "long_table",
    "Split": "split",
    "Survey": "trait_survey",
    "Thresholds": "thresholds",
    "Traces": "traces",
    "Trees": "marker_trees",
    "TreesFit": "trees_fit",
    "VotesFit": "votes_fit",
    "VotingTrees": "voting_trees",
}
# The words of that release's warnings that a summary must not contradict.
CODES_BY_PHRASE = {
    "Predictive ability is not two standard errors above zero": "chance_ability",
    "Within families, predictive ability is not two standard errors above zero": "chance_within_families",
    "Its error rate is not two standard errors below": "chance_classes",
    "the predictions have not converged": "not_converged",
    "A fold holds every sample of": "unseen_classes",
}
# Every reason that it gave for a plant with no value, a culled plant, or a doubtful class.
REASON_CODES = {
    r"It has calls for \d+ of the model's .*": "too_few_calls",
    r"It has no call for the known marker .*": "known_marker_not_called",
    r"Reliability for .* is under \S+": "low_reliability",
    r"Chance of resistance to .* is under \S+": "low_chance_of_resistance",
    r".* is worse than \S+": "worse_than_limit",
    r"It has \d+ of the \d+ traits, .*": "too_few_traits",
    r"It is far outside the training range of .*": "outside_training_range",
    r"No training sample has traits like these together\.": "unlike_training",
}


def with_warning_codes(stored: Node) -> Node:
    """Return a job's result or a product's summary, with `notices` beside the warnings that were stored without."""
    coded = dict(stored)
    if stored.get("warnings") and "notices" not in stored:
        coded["notices"] = [_notice(text) for text in stored["warnings"]]
    if stored.get("metrics"):
        coded["metrics"] = with_warning_codes(stored["metrics"])
    if stored.get("leaderboard"):
        coded["leaderboard"] = [with_warning_codes(row) for row in stored["leaderboard"]]
    return coded


def _notice(text: str) -> Node:
    code = next((code for phrase, code in CODES_BY_PHRASE.items() if phrase in text), "unrecorded")
    return {"code": code, "fields": {}, "wording": [text], "remedies": []}


def reason_code(text: str) -> str:
    """Return the code of a reason that release 0.1.0 stored as text alone."""
    for pattern, code in REASON_CODES.items():
        if re.fullmatch(pattern, text, re.DOTALL):
            return code
    return "unrecorded"


def upgraded(tree: bytes, version: int) -> bytes:
    """Return an archive's tree as today's release would have written it."""
    if version == 1:
        tree = json.dumps(json.loads(tree, object_hook=_from_version_1)).encode()
    return tree


def _from_version_1(node: Node) -> Node:
    if "record" not in node:
        return node
    fields = dict(node["fields"])
    if node["record"] == "Predictor":
        fields = _without_gblup(fields)
    if node["record"] == "Predictions":
        fields["reasons"] = {"items": [[row, _coded_reason(text)] for row, text in fields["reasons"]["items"]]}
    if node["record"] == "Rows":
        fields["columns"] = _with_reason_codes(fields["columns"])
    return _record(TAGS_OF_VERSION_1[node["record"]], **fields)


def _coded_reason(text: str) -> Node:
    return {"notice": json.dumps({"code": reason_code(text), "wording": [text]})}


def _with_reason_codes(stored: Node) -> Node:
    """Return a table's columns, with `reason_code` added if they have a `reason`, as a classifier's predictions do."""
    columns = dict(stored["items"])
    if "reason" in columns:
        columns["reason_code"] = [text and reason_code(text) for text in columns["reason"]]
    return {"items": list(columns.items())}


def _without_gblup(model: Node) -> Node:
    """Return a model's fields, with its training plants, uncertainty and marker effects taken out of its GBLUP fit."""
    gblup = dict(model.pop("gblup")["fields"])
    reference = gblup["reference"]
    plants = dict(reference["fields"])["plants"]
    variances = dict(dict(gblup["estimates"]["items"])["variances"]["items"])
    ids = model.pop("training_ids", None)
    return model | {
        "training_set": _record("training_set", plants=plants, ids=ids),
        "uncertainty": _record("uncertainty", reference=reference, additive_variance=variances["additive"]),
        "fallback_effects": gblup["linear"],
    }


def _record(tag: str, /, **fields: Any) -> Node:
    return {"record": tag, "fields": list(fields.items())}
