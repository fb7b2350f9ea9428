"""Reporting on the quality of genotypes and phenotypes."""

from dataclasses import replace

from app.features.datasets.schemas import Listed
from app.features.quality.job import admit_quality
from app.features.quality.schemas import (
    COMPONENTS,
    IdMatches,
    PhenotypeQuality,
    QualityRequest,
    QualityResult,
    QualitySummary,
    QualityTables,
)
from app.runtime.budget import Budget
from app.runtime.settings import Settings
from app.store.rows import Rows
from app.store.tables import QualityReport, new_id
from models.cells.ids import IdOverlap
from models.genotypes.quality import check_genotypes
from models.prediction.cohort import MIN_PLANTS
from models.trials.table_checks import check_repeats, check_scores, plant_families
from worker.jobs.quality.genotypes import genotype_summary, marker_table, sample_table
from worker.shared.ids import load_matched, load_records
from worker.steps import Context, Done


def start(context: Context) -> Done:
    """Check the request's genotypes, phenotypes or both, and return the report."""
    store = context.store
    request = QualityRequest.model_validate(context.job.request)
    genotypes = None
    if request.genotypes:
        dataset = store.dataset(request.genotypes, "genotypes")
        admit_quality(Budget.of_worker(Settings()), dataset)
        genotypes = store.load(dataset)

    # Load the phenotypes, matched with the genotypes if there are both.
    summary = QualitySummary(findings=[])
    phenotypes = None
    family_of = None
    if request.phenotypes and genotypes:
        phenotypes, warnings = load_matched(store, request.phenotypes, genotypes.samples, request.aliases)
        overlap = IdOverlap.of(phenotypes.ids, genotypes.samples)
        summary.ids = _id_matches(overlap)
        summary.findings += warnings + overlap.findings()
        if request.family_column:
            family_of, on_families = plant_families(phenotypes, request.family_column)
            summary.findings += on_families
    elif request.phenotypes:
        phenotypes = load_records(store, store.dataset(request.phenotypes, "phenotypes"))

    # Check each kind of data.
    tables = QualityTables()
    scores = check_scores(phenotypes) if phenotypes else None
    if genotypes:
        scored = scores.scored if scores else ()
        checks = check_genotypes(genotypes, family_of, scored, MIN_PLANTS, COMPONENTS, context.progress)
        summary.genotypes = genotype_summary(genotypes, checks)
        summary.findings += checks.findings
        tables = QualityTables(marker_table(genotypes, checks), sample_table(genotypes, checks, family_of or {}))
    if phenotypes and scores:
        summary.phenotypes = PhenotypeQuality(
            samples=len(set(phenotypes.ids)), records=len(phenotypes.ids), numeric_columns=len(scores.distributions)
        )
        summary.findings += check_repeats(phenotypes) + scores.findings
        tables = replace(tables, scores=Rows.of(scores.distributions))

    report = QualityReport(
        id=new_id("qr"),
        job_id=context.job.id,
        genotypes_id=request.genotypes,
        phenotypes_id=request.phenotypes,
        summary=summary.model_dump() | {"aliases_id": request.aliases, "family_column": request.family_column},
        archive=context.pack(tables),
    )
    return Done([report], QualityResult(report_id=report.id, **summary.model_dump()))


def _id_matches(overlap: IdOverlap) -> IdMatches:
    return IdMatches(
        matched=len(overlap.shared),
        without_genotypes=Listed.of(overlap.only_scored),
        without_phenotypes=Listed.of(overlap.only_genotyped),
        near_matches=overlap.near_matches,
    )
