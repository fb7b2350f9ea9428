"""A job's outcome in a few plain sentences, which claim no more than the standard errors allow."""

from collections.abc import Iterator

from app.features.trainings.schemas import DataReport, LeaderboardRow
from app.web.finished_jobs import ClassificationJob, ModelJob, TrainingJob
from app.web.joint_words import findings

STRENGTHS = {0.6: "well", 0.3: "moderately well", -1: "better than chance"}  # by ability less its error
READS_AS_ZERO = 0.005  # a standard error below it needs a third decimal
MOST_LISTED = 5  # names that a sentence can carry
PREDICTED = {  # by the question that was validated
    "new_plants": "on plants that it had not seen",
    "untested_environments": "on tested plants where they had not been tested",
    "next_year": "for each year from the years before it",
}
NOT_VALIDATED = "was fitted without validation, so how well it does is unknown. Run it again with validation."


def sentences(finished: ModelJob) -> list[str]:
    """Return the summary of a training or a classification."""
    return list(_training(finished) if isinstance(finished, TrainingJob) else _classification(finished))


def _training(training: TrainingJob) -> Iterator[str]:
    row = training.row
    method = training.method_name
    trait = training.trait_name
    ability = row.predictive_ability
    if ability is None:
        too_few = "could not be measured: its held-out sets were too small or too uniform."
        yield f"{method} {too_few if training.request.validation else NOT_VALIDATED}"
        yield from _together(training)
        return
    validated = training.result.validation
    predicted = PREDICTED[validated.question if validated else "new_plants"]
    within = ", within environments," if training.result.environments else ""
    figure = f"predictive ability{within} is {_figure(ability, row.predictive_ability_se)} {predicted}"
    if row.warns_of("chance_ability"):
        yield f"{method} has not been shown to predict {trait}: its {figure}, which chance could explain."
        yield "Do not select on this model alone. More plants, or more precise scores, may help."
    else:
        error = ability if row.predictive_ability_se is None else row.predictive_ability_se
        strength = next(word for least, word in STRENGTHS.items() if ability - error >= least)
        yield f"{method} predicts {trait} {strength}: its {figure}, where 0 is chance and 1 is perfect."
        yield _within_families(row, training.result.data)
        if row.auc is not None:
            yield _resistance(row)
    yield from _against_gblup(training)
    yield from _together(training)
    yield from _cautions(training)


def _together(training: TrainingJob) -> Iterator[str]:
    return findings(training.result.model_dump(), training.row.model_dump())


def _within_families(row: LeaderboardRow, data: DataReport) -> str:
    named = data.families_from == "family_column"
    within = "Within families" if named else "Within families (here, groups found from the markers)"
    if row.within_family_ability is None:
        return f"{within} it could not be measured, so it may not help to choose among sibs."
    figure = f"{within} the figure is {_figure(row.within_family_ability, row.within_family_ability_se)}"
    if row.warns_of("chance_within_families"):
        return f"{figure}, which chance could explain: it may only tell families apart, and not sibs."
    return f"{figure}, so it {'also helps to choose among sibs' if named else 'does more than tell groups apart'}."


def _resistance(row: LeaderboardRow) -> str:
    guess = row.majority_error_rate
    assert row.error_rate is not None and guess is not None  # they are measured whenever the AUC is
    clear = row.error_rate < guess - 2 * (row.error_rate_se or 0)
    errors = _figure(row.error_rate, row.error_rate_se, ".0%")
    return (
        f"Calling plants resistant or susceptible, it is wrong for {errors}, "
        f"{'against' if clear else 'which is not clearly better than'} {guess:.0%} for naming the commoner class."
    )


def _against_gblup(training: TrainingJob) -> Iterator[str]:
    row = training.row
    better = [training.names[other.model_id] for other in training.rows if other.verdict == "better"]
    if row.verdict:
        verdict = {"better": "It beats", "worse": "It does worse than", "noise": "It cannot be told apart from"}
        yield (
            f"{verdict[row.verdict]} GBLUP, the standard method: the difference is {row.difference:+z.3f} "
            f"(95% interval {row.difference_low:+z.3f} to {row.difference_high:+z.3f})."
        )
    elif row.difference is not None:
        yield f"It differs from GBLUP by {row.difference:+z.3f}, and one held-out set cannot say if that is chance."
    elif better:
        yield f"It is the standard method, and is beaten by {_listed(better)}."
    elif len(training.rows) > 1:
        yield "It is the standard method, and no other was shown to beat it."


def _cautions(training: TrainingJob) -> Iterator[str]:
    row = training.row
    data = training.result.data
    if row.predictive_ability_se is None:
        yield "These figures come from one held-out set and have no standard errors. Use folds or repeats."
    tried = sum(not each.baseline for each in training.rows)
    if row is training.rows[0] and tried > 2:
        yield f"As the best of {tried} methods on the same plants, its figures may be a little flattering."
    if row.slope is not None and row.slope_se is not None and row.slope + 2 * row.slope_se < 1:
        slope = _figure(row.slope, row.slope_se)
        yield f"It overstates the differences between plants (slope {slope}), so expect smaller gains."
    if row.warns_of("not_converged"):
        yield "Its sampler did not converge, so another run may rank plants differently. Give it more iterations."
    if data.separated_duplicates:
        yield "The given folds separate plants with the same genotype, which flatters these figures."
    validated = training.result.validation
    if validated and validated.question == "next_year" and validated.tested_share:
        share = f"{validated.tested_share:.0%}"
        yield f"Of the values predicted, {share} were of plants tested in an earlier year. Expect less for new ones."
    lost = data.without_genotypes.count
    if lost:
        yield f"Of the scored plants, {lost:,} had no genotype and could not be used."
    yield f"Expect less for plants unrelated to the {data.plants:,} in training, or in other environments."


def _classification(finished: ClassificationJob) -> Iterator[str]:
    row = finished.row
    method = finished.method_name
    data = finished.result.data
    if row.error_rate is None or row.majority_error_rate is None:
        yield f"{method} {NOT_VALIDATED}"
        return
    if finished.result.warns_of("unseen_classes"):
        yield "Its folds held whole classes, which no classifier could learn, so its error is overstated. Run it again."
        return
    untested = data.untested_classes
    classes = f"{len(data.classes) - len(untested)}{' tested' * bool(untested)} classes of {finished.request.label}"
    errors = _figure(row.error_rate, row.error_rate_se, ".1%")
    figures = (
        f"{method} puts {errors} of unseen samples in the wrong class, "
        f"against {row.majority_error_rate:.1%} for always naming the commonest"
    )
    left_out = [f"No split could both train on and test {_listed(untested)}."] if untested else []
    if row.warns_of("chance_classes"):
        yield f"The {classes} could not be told apart: {figures}, a gap that chance could explain."
        yield from left_out
        return
    clearly = row.error_rate + 2 * (row.error_rate_se or 0) < row.majority_error_rate / 2
    yield f"The {classes} can be {'' if clearly else 'partly '}told apart by their traits: {figures}."
    yield from left_out
    yield from _against_other_classifiers(finished)
    important = [each.trait for each in finished.result.importance if each.important]
    if important:
        yield f"{finished.names[finished.result.model_id]} relies most on {_listed(important)}."
    else:
        yield "No single trait stands out: the traits may share the work, or stand in for each other."
    yield from _confused(row.confusion or [], list(data.classes))
    yield "A sample from any other class will still be given one of these, so heed the mark 'Unlike training'."


def _against_other_classifiers(finished: ClassificationJob) -> Iterator[str]:
    group = finished.row.scott_knott_group
    others = [row for row in finished.rows if row is not finished.row]
    if not group or not others:
        return
    peers = [finished.names[row.model_id] for row in others if row.scott_knott_group == group]
    if peers:
        yield f"Its error rate cannot be told apart from that of {_listed(peers)} (Scott-Knott group {group})."
    elif group == "a":
        yield "It errs less than every other method, by the Scott-Knott test."
    if finished.request.scott_knott == "repeats":
        yield "That test counted repeats as replicates, which often tells equal methods apart."


def _confused(confusion: list[list[float]], classes: list[str]) -> Iterator[str]:
    """Yield a sentence on the mistake that was made most often, whatever its class's size.

    >>> print(*_confused([[80, 15, 5], [0, 50, 0], [2, 3, 5]], ["A", "B", "C"]))
    The commonest mistake was to take A for B (60% of all mistakes).
    >>> print(*_confused([[8, 1], [1, 8]], ["A", "B"]))
    The commonest mistakes were to take A for B and B for A (each 50% of all mistakes).
    """
    mistakes = {
        f"{classes[true]} for {classes[taken]}": count
        for true, counts in enumerate(confusion)
        for taken, count in enumerate(counts)
        if taken != true and count
    }
    if not mistakes:
        return
    most = max(mistakes.values())
    commonest = [mistake for mistake, count in mistakes.items() if count == most]
    share = f"{most / sum(mistakes.values()):.0%} of all mistakes"
    if len(commonest) == 1:
        yield f"The commonest mistake was to take {commonest[0]} ({share})."
    else:
        yield f"The commonest mistakes were to take {_listed(commonest)} (each {share})."


def _figure(value: float | None, error: float | None, form: str = ".2f") -> str:
    """Return a figure with its standard error, if it has one.

    >>> _figure(-0.0001, 0.002)
    '0.000 ± 0.002'
    """
    if error and error < READS_AS_ZERO:
        form = {".2f": ".3f", ".0%": ".1%"}.get(form, form)
    return f"{value:z{form}}" + ("" if error is None else f" ± {error:{form}}")


def _listed(names: list[str]) -> str:
    """Return the names as "a, b and c". A long list ends with a count of the rest."""
    if len(names) > MOST_LISTED:
        shown = names[: MOST_LISTED - 1]
        names = [*shown, f"{len(names) - len(shown)} more"]
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last
