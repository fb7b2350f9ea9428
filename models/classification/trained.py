"""A trained classifier: all that is needed to say where a sample comes from."""

import math
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from models.base.notices import Notice, NoticeText
from models.base.record import Record, stored_as, stored_as_json
from models.classification.classifiers.contract import Rule
from models.classification.importance import Importance
from models.classification.outliers import OutlierRule
from models.classification.pipeline import ScaledClassifier
from models.classification.trait_summary import TraitSummary

MIN_MEASURED = 0.5


class Assignment(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    id: str
    label: str | None = Field(None, alias="class", description="The likeliest")
    probability: float | None = Field(None, description="Of that class, given that the sample belongs to one of them")
    probabilities: dict[str, float] | None = None
    outlier: bool | None = Field(
        None, description="Whether it is unlike anything in training. If so, distrust its class"
    )
    novelty: float | None = Field(None, description="Its distance from the nearest training sample. Over 1 is far")
    imputed: list[str] = Field(description="The traits that it lacks, which were taken from similar samples")
    reason: NoticeText | None = Field(None, description="Why it has no class, or is an outlier")
    reason_code: str | None = Field(
        None, description="The kind of that reason, which stays the same when its wording changes"
    )


class TrainedClassifier(Record, tag="trained_classifier"):
    traits: list[str]
    classes: list[str]
    classification: ScaledClassifier
    outlier_rule: OutlierRule = stored_as("novelty")
    importances: list[Importance] = stored_as_json()
    trait_summary: TraitSummary = stored_as("survey")

    def assign(self, ids: list[str], traits: np.ndarray) -> list[Assignment]:
        """Return each sample's class, or the reason why it has none. A missing trait is NaN."""
        standard = self.classification.scaling.apply(traits)
        probabilities = self.classification.fit.predict(standard).astype(np.float64).round(8).tolist()
        distances = self.outlier_rule.distances(standard).round(4)
        gaps = np.isnan(traits)
        beyond_range = self.outlier_rule.beyond_range(standard)
        out_of_scale = self.outlier_rule.out_of_scale(standard) & ~gaps
        names = np.array(self.traits, object)
        assignments = []
        for row, id in enumerate(ids):
            imputed = names[gaps[row]].tolist()
            measured = len(names) - len(imputed)
            figures: dict[str, Any]
            if measured < MIN_MEASURED * len(names):
                figures = {"reason": _too_few_traits(measured, len(names))}
            elif out_of_scale[row].any():
                refusal = _out_of_scale(names[out_of_scale[row]].tolist())
                figures = {"outlier": True, "novelty": distances[row], "reason": refusal}
            else:
                by_class = dict(zip(self.classes, probabilities[row], strict=True))
                label = max(by_class, key=by_class.__getitem__)
                reason = _why_outlier(names[beyond_range[row]].tolist(), distances[row])
                figures = {"class": label, "probability": by_class[label], "probabilities": by_class}
                figures |= {"outlier": bool(reason), "novelty": distances[row], "reason": reason}
            code = figures["reason"].code if figures["reason"] else None
            assignments.append(Assignment(id=id, imputed=imputed, reason_code=code, **figures))
        return assignments

    def describe(self) -> dict[str, Any]:
        """Return what the classifier estimated or chose, as JSON."""
        fit = self.classification.fit
        search_results = self.classification.search_results
        estimates = fit.describe() | ({"search": search_results.summary()} if search_results else {})
        rules = fit.rules()
        if rules:
            estimates["rules"] = [self._sentence(rule) for rule in rules]
        return estimates

    def _sentence(self, rule: Rule) -> str:
        conditions = []
        for trait, bounds in rule.bounds.items():
            name = self.traits[trait]
            low, high = (self.classification.scaling.original(trait, x) for x in bounds)
            if math.isinf(high):
                conditions.append(f"{name} > {low:.6g}")
            else:
                conditions.append(f"{name} <= {high:.6g}" if math.isinf(low) else f"{low:.6g} < {name} <= {high:.6g}")
        verdict = f"{self.classes[rule.counts.argmax()]} ({rule.counts.max():.0f} of {rule.counts.sum():.0f} samples)"
        return f"If {' and '.join(conditions)}, then {verdict}" if conditions else f"Always {verdict}"


def _too_few_traits(measured: int, traits: int) -> Notice:
    return Notice(
        "too_few_traits",
        "It has {measured} of the {traits} traits, and {needed:.0%} are needed.",
        measured=measured,
        traits=traits,
        needed=MIN_MEASURED,
    )


def _out_of_scale(traits: list[str]) -> Notice:
    return Notice(
        "out_of_scale", "It is out of scale in {traits}. Check the unit, or leave the value empty.", traits=traits
    )


def _why_outlier(traits_beyond_range: list[str], distance: float) -> Notice | None:
    if traits_beyond_range:
        return Notice(
            "outside_training_range",
            "It is far outside the training range of {traits}. Check the unit.",
            traits=traits_beyond_range,
        )
    return Notice("unlike_training", "No training sample has traits like these together.") if distance > 1 else None
