"""Each figure's name and meaning in plain words, for the command line, the page and the reports."""

from typing import NamedTuple


class Definition(NamedTuple):
    label: str
    meaning: str


_LEADERBOARDS = {
    "predictive_ability": Definition(
        "Predictive ability",
        "How well predictions match the scores of plants that the model never saw: 0 is chance, 1 is perfect.",
    ),
    "within_family_ability": Definition(
        "Within families", "Predictive ability among plants of one family: what counts when you choose among sibs."
    ),
    "family_mean_ability": Definition(
        "Family means alone", "The predictive ability of giving each plant its family's average, with no model."
    ),
    "accuracy": Definition(
        "Accuracy, r/√h²", "How well predictions match true genetic values. It is only as sure as the heritability."
    ),
    "heritability": Definition(
        "Heritability", "The share of the differences between plants that the markers account for."
    ),
    "slope": Definition("Slope", "At 1, predicted differences are the right size. Below 1 they are too large."),
    "bias": Definition("Bias", "The mean prediction less the mean score. A milder or harsher year shows here."),
    "top_recovery": Definition(
        "Top 10% recovered", "The share of the predicted best tenth that did score among the best."
    ),
    "top_recovery_by_chance": Definition("Top 10% by chance", "What picking at random would recover. Ties raise it."),
    "error_rate": Definition("Error rate", "The share of unseen plants or samples that were put in the wrong class."),
    "majority_error_rate": Definition("Error by guessing", "The error rate of always naming the commonest class."),
    "auc": Definition("AUC", "The chance that a resistant plant outranks a susceptible one: 0.5 is a coin toss."),
    "difference": Definition(
        "Difference from GBLUP", "The gain in predictive ability over the standard method, on the same plants."
    ),
    "verdict": Definition("Against GBLUP", "Better, worse, or noise: a difference that chance could explain."),
    "alone_ability": Definition("Trait alone", "The predictive ability of the same method without the other traits."),
    "when_scored": Definition(
        "With cheap scores", "The predictive ability for plants that are already scored for the cheap traits."
    ),
    "standard_error": Definition(
        "Standard error", "How far a figure might move with other plants. Allow two either side."
    ),
    "fit_seconds": Definition("Seconds to fit", "The time to fit the final model."),
    "fold_seconds": Definition("Seconds a split", "The time to fit and predict one held-out set."),
    "balanced_accuracy": Definition(
        "Balanced accuracy", "The share rightly assigned, with small classes counting as much as large ones."
    ),
    "brier_score": Definition("Brier score", "The error of the probabilities: 0 is perfect, 2 is the worst."),
    "skill": Definition("Skill", "How far the probabilities improve on guessing: 0 is not at all, 1 is perfect."),
    "scott_knott_group": Definition(
        "Scott-Knott group", "Methods that share a letter cannot be told apart. Group a errs least."
    ),
    "importance": Definition(
        "Importance", "A trait's share of the rise in errors when traits are withheld one at a time."
    ),
    "agreement": Definition(
        "Agreement", "How well clusters found without labels match the classes: 0 is chance, 1 is perfect."
    ),
}
_PREDICTIONS = {
    "value": Definition("Predicted score", "The score that the plant itself is expected to show. Choose clones by it."),
    "interval": Definition("90% interval", "The plant's true value lies in this range nine times in ten."),
    "value_low": Definition("Interval from", "The low end of the value's 90% interval."),
    "value_high": Definition("Interval to", "The high end of the value's 90% interval."),
    "breeding_value": Definition(
        "Breeding value", "The heritable part, as a difference from the training average. Choose parents by it."
    ),
    "reliability": Definition("Reliability", "How much the training plants say about this one, from 0 (nothing) to 1."),
    "overall": Definition("Overall", "The mean of the plant's predicted scores in all environments."),
    "stability_sd": Definition(
        "Instability",
        "How far the plant's advantage is likely to swing among environments, in the trait's units. Lower is stabler.",
    ),
    "probability_resistant": Definition("Chance of resistance", "The chance that the plant will score as resistant."),
    "resistant": Definition("Resistant", "Whether the chance of resistance is at least a half."),
    "call_rate": Definition("Call rate", "The share of the markers that have a genotype."),
    "heterozygosity": Definition("Heterozygosity", "The share of the calls that hold both alleles."),
    "minor_allele_frequency": Definition("Minor allele frequency", "How common a marker's rarer allele is."),
    "effect": Definition("Additive effect", "What one more copy of the counted allele adds to the breeding value."),
    "dominance_effect": Definition("Dominance effect", "How far the heterozygote lies from the homozygotes' average."),
    "probability": Definition("Probability", "The chance of the assigned class, if the sample is from a known one."),
    "outlier": Definition("Unlike training", "No training sample resembles this one, so distrust its class."),
    "novelty": Definition("Novelty", "The distance from the nearest training sample. Over 1 is far."),
}
_SELECTIONS = {
    "rank": Definition("Rank", "The place among the scored candidates. 1 is the best."),
    "index": Definition("Index", "The weighted traits in one figure. Higher is better, and training plants average 0."),
    "decision": Definition(
        "Decision", "Selected, in reserve, passed over as its family is full, culled, unscored, or a check."
    ),
    "expected_gain": Definition(
        "Expected gain", "How much better the selected are predicted to be than all candidates, in the trait's units."
    ),
    "mean_reliability": Definition("Mean reliability", "The average reliability of the selected plants."),
    "far_from_training": Definition(
        "Far from training", "It has no close relative in training, so trust its figures less."
    ),
    "relationship_of_selected": Definition(
        "Relationship of the selected", "Their average in pairs: about 0.5 for full sibs. Lower keeps more diversity."
    ),
    "relationship_of_candidates": Definition("Relationship of all candidates", "The same average before selection."),
    "usefulness": Definition(
        "Usefulness (index)",
        "The expected index of a cross's best progeny: higher is better. It rewards a good mean and a wide spread.",
    ),
    "inbreeding": Definition(
        "Inbreeding",
        "Of a cross's progeny: 0 for random pairs of training plants, and negative where the parents differ more.",
    ),
}
GLOSSARY = _LEADERBOARDS | _PREDICTIONS | _SELECTIONS


def label(name: str) -> str:
    """Return a figure's name in plain words."""
    return GLOSSARY[name].label
