"""A cross plan's job: score the candidates with the stored models, plan their crosses, and store every pair."""

from dataclasses import replace
from functools import partial

from app.features.crosses.job import admit_cross_plan
from app.features.crosses.schemas import (
    MOST_PARENTS,
    USUAL_PARENTS,
    Cross,
    CrossGain,
    CrossPlanRequest,
    CrossPlanResult,
    CrossPlanSummary,
)
from app.features.predictions.scoring import genomic_view
from app.formats.decoding.marker_map import with_unit_of_format
from app.runtime.budget import Budget
from app.runtime.settings import Settings
from app.store import Store
from app.store.models import find_model
from app.store.sheets import Sheet
from app.store.tables import CrossPlan, Selection, new_id
from models.base.errors import DataError
from models.base.notices import Notice
from models.breeding.crosses import PairRanking, ProgenyGain, choose_parents, plan_crosses, predict_pairs
from models.breeding.index import Index, ScoredTrait
from models.breeding.parents import AlignedModel, Parents, require_diploids
from models.genotypes.genotypes import Genotypes
from worker.shared.candidates import LONGEST_ID, ScoredModel, score_models
from worker.shared.ids import understood_of
from worker.steps import Context, Done


def start(context: Context) -> Done:
    """Plan crosses among the request's candidates, and return the plan."""
    store = context.store
    request = CrossPlanRequest.model_validate(context.job.request)
    dataset = store.dataset(request.genotypes, "genotypes")
    stored_models = [find_model(store, criterion.model) for criterion in request.traits]
    admit = partial(admit_cross_plan, Budget.of_worker(Settings()), dataset, stored_models)
    admit()  # and again whenever more is known of the job's size
    candidates: Genotypes = store.load(dataset)
    require_diploids(candidates)
    models = score_models(store, request, candidates, [], lambda share: context.progress(share / 4))
    index = Index.of([scored.trait for scored in models], ["breeding_value"] * len(models), request.units)

    named = _named_parents(store, request)
    rows, left_out = choose_parents(index, MOST_PARENTS if named else USUAL_PARENTS, named)
    if max(len(candidates.samples[row]) for row in rows) > LONGEST_ID:
        raise DataError("id_too_long", "Some ID is over {limit} characters long. Shorten it.", limit=LONGEST_ID)
    admit(len(rows))
    aligned = [_aligned(scored, candidates, request) for scored in models]
    mapped = replace(candidates, markers=with_unit_of_format(candidates.markers, understood_of(dataset)))
    parents = Parents.of(mapped, rows, aligned, request.progeny, request.cm_per_mb, request.map_unit)
    admit(len(rows), parents.segregation.markers_in_reach)

    by_trials = request.judged_by == "trials"
    predictions = predict_pairs(
        parents, index, request.share_selected, by_trials, lambda share: context.progress(0.25 + 0.7 * share)
    )
    ranking = plan_crosses(candidates, index, parents, predictions, limits=request, allele_settings=request)

    sheet = Sheet(ranking.columns, {"rank": "int"})
    planned = sheet.cells(sheet.rows(decision="planned"))
    summary = CrossPlanSummary(
        genotypes_id=request.genotypes,
        progeny=parents.segregation.progeny,
        parents=len(rows),
        pairs=len(sheet),
        crosses=[Cross(**dict(zip(sheet.columns, cells, strict=True))) for cells in planned],
        uses=ranking.uses,
        expected_gain=ranking.expected_gain,
        gains=list(map(_gain, models, ranking.gains, index.traits, index.responses)),
        mean_usefulness=ranking.mean_usefulness,
        mean_inbreeding=ranking.mean_inbreeding,
        coancestry=ranking.coancestry,
        phased=parents.phased,
        approximate=bool(parents.approximations),
        warnings=_warnings(parents, left_out, ranking, models),
    )
    plan = CrossPlan(
        id=new_id("plan"),
        job_id=context.job.id,
        genotypes_id=request.genotypes,
        summary=summary.model_dump(),
        archive=context.pack(sheet),
    )
    return Done([plan], CrossPlanResult(plan_id=plan.id, **summary.model_dump()))


def _named_parents(store: Store, request: CrossPlanRequest) -> list[str] | None:
    """Return the parents that the request names, itself or through a selection."""
    if not request.selection:
        return request.parents
    ranking: Sheet = store.load(store.get(Selection, request.selection))
    return ranking.columns["id"][ranking.rows(decision="selected")].tolist()


def _aligned(scored: ScoredModel, candidates: Genotypes, request: CrossPlanRequest) -> AlignedModel:
    aligned = AlignedModel.of(scored.trait.predictor, candidates, request)
    understood = genomic_view(scored.model).provenance.genotypes.understood
    return replace(aligned, markers=with_unit_of_format(aligned.markers, understood))


def _gain(scored: ScoredModel, gain: ProgenyGain, weighted: ScoredTrait, response: float | None) -> CrossGain:
    return CrossGain(
        trait=scored.trait.name,
        model_id=scored.model.id,
        better=scored.trait.better,
        environments=scored.trait.predictor.shares,
        weight=weighted.weight,
        desired_gain=weighted.desired_gain,
        response=response,
        progeny=gain.progeny,
        candidates=gain.candidates,
        expected_gain=gain.expected_gain,
        share_resistant=gain.share_resistant,
    )


def _warnings(
    parents: Parents, left_out: list[Notice], ranking: PairRanking, models: list[ScoredModel]
) -> list[Notice]:
    warnings = list(parents.warnings)
    for cause in parents.approximations:
        warnings.append(Notice("approximate_variances", "Variances are approximate. {cause}", cause=cause))
    warnings += left_out + ranking.warnings
    for scored, gain in zip(models, ranking.gains, strict=True):
        warnings += scored.warnings + gain.warnings
    return warnings
