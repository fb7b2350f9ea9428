"""A selection's job: score the candidates with the stored models, select among them, and store the ranking."""

from dataclasses import asdict

from app.features.selections.schemas import Gain, SelectionRequest, SelectionResult, SelectionSummary
from app.store import Store
from app.store.sheets import Sheet
from app.store.tables import Selection, new_id
from models.base.errors import DataError
from models.breeding.selection import TraitGain, select
from models.genotypes.genotypes import Genotypes
from worker.shared.candidates import LONGEST_ID, ScoredModel, score_models
from worker.shared.ids import load_matched
from worker.steps import Context, Done


def start(context: Context) -> Done:
    """Select among the request's candidates, and return the selection."""
    store = context.store
    request = SelectionRequest.model_validate(context.job.request)
    candidates: Genotypes = store.load(store.dataset(request.genotypes, "genotypes"))
    ids = candidates.samples + sorted(set(request.checks) - set(candidates.samples))
    family_of, warnings = _families(store, request, ids)
    if max(len(text) for id in ids for text in (id, family_of.get(id, ""))) > LONGEST_ID:
        raise DataError(
            "id_too_long", "Some ID or family is over {limit} characters long. Shorten it.", limit=LONGEST_ID
        )
    models = score_models(store, request, candidates, request.checks, context.progress)
    for scored in models:
        warnings += scored.warnings

    ranking = select(
        candidates,
        [scored.trait for scored in models],
        request,
        purpose=request.purpose,
        units=request.units,
        count=request.count,
        min_reliability=request.min_reliability,
        family_of=family_of,
        max_per_family=request.max_per_family,
        checks=request.checks,
    )
    summary = SelectionSummary(
        genotypes_id=request.genotypes,
        purpose=request.purpose,
        units=request.units,
        counts=ranking.counts,
        gains=list(map(_gain, models, ranking.gains)),
        relationship_of_selected=ranking.relationship_of_selected,
        relationship_of_candidates=ranking.relationship_of_candidates,
        families_selected=ranking.families_selected if request.families else None,
        far_from_training=ranking.far_from_training,
        warnings=[*warnings, *ranking.warnings],
    )
    selection = Selection(
        id=new_id("sel"),
        job_id=context.job.id,
        genotypes_id=request.genotypes,
        summary=summary.model_dump(),
        archive=context.pack(Sheet(ranking.columns, {"rank": "int", "far_from_training": "bool"})),
    )
    return Done([selection], SelectionResult(selection_id=selection.id, **summary.model_dump()))


def _families(store: Store, request: SelectionRequest, ids: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return the family of each plant in the table, or "" where it is left blank; and warnings."""
    if not request.families:
        return {}, []
    table, warnings = load_matched(store, request.families, ids, traits=[request.family_column])
    family_of: dict[str, str] = {}
    for row, (id, family) in enumerate(zip(table.ids, table.labels(request.family_column), strict=True)):
        if family and family_of.setdefault(id, family) != family:
            raise DataError(
                "several_families",
                "{place}: {plant!r} was in {family!r} before.",
                place=table.place(row, request.family_column),
                plant=id,
                family=family_of[id],
            )
    if family_of.keys().isdisjoint(ids):
        raise DataError(
            "families_of_other_plants",
            "{file} has the families of {listed}, and none of {candidates}.",
            file=table.file,
            listed=list(family_of),
            candidates=ids,
        )
    return dict.fromkeys(table.ids, "") | family_of, warnings


def _gain(scored: ScoredModel, gain: TraitGain) -> Gain:
    trait = scored.trait
    return Gain(
        trait=trait.name,
        model_id=scored.model.id,
        better=trait.better,
        environments=trait.predictor.shares,
        desired_gain=trait.desired_gain,
        **asdict(gain),
    )
