"""A scan's job: load the plants as a training would, test the markers, and store their table."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from app.features.scans.job import SCAN, admit_scan
from app.features.scans.schemas import ScanDescription, ScanRequest, ScanResult
from app.features.trainings.schemas import MOST_KNOWN_MARKERS, DataUsed, TrainingRequest
from app.runtime.budget import Budget
from app.runtime.settings import Settings
from app.store.scans import Findings
from app.store.sheets import Sheet
from app.store.tables import Scan, new_id
from models.association.scanning import scan
from models.association.settings import ScanSettings
from models.base.notices import Notice
from worker.jobs.trainings.cohort import load_cohort
from worker.steps import Context, Done

# The top of a table, from which users may pick even what is not significant: a share of the markers, within limits.
LEADING_SHARE = 0.1
FEWEST_LEADING = 10
MOST_LEADING = 100


def start(context: Context) -> Done:
    """Scan the request's markers, and return the scan."""
    request = SCAN.request_of(context.job)
    genotypes = context.store.dataset(request.genotypes, "genotypes")
    admit = partial(admit_scan, Budget.of_worker(Settings()), request, genotypes)
    admit()
    unsplit = request.model_copy(update={"validation": None})
    cohort = load_cohort(context, unsplit, genotypes, lambda sizes, _: admit(sizes), find_families=False)
    settings = ScanSettings(**request.model_dump(include=set(ScanSettings.model_fields)))
    training = replace(cohort.training, scores=None, products=None, groups=None, progress=context.progress)
    found = scan(training, cohort.panel.markers, settings, cohort.trait.sign)

    sheet = _sheet(found.table())
    peaks = [peak.marker for peak in found.summary.peaks]
    description = ScanDescription(
        **dict(found.summary) | {"warnings": [*cohort.warnings, *_pooling(request), *found.summary.warnings]},
        trait=cohort.trait,
        settings=settings,
        data=DataUsed(**dict(cohort.report)),
        training=_training_with(request, peaks),
    )
    row = Scan(
        id=new_id("scan"),
        job_id=context.job.id,
        genotypes_id=request.genotypes,
        phenotypes_id=request.phenotypes,
        summary=description.model_dump(mode="json"),
        archive=context.pack(sheet),
    )
    findings = Findings(scan_id=row.id, settings=settings, leading=_leading(sheet))
    remembered = findings.as_row(request.trait.name, cohort.ids, cohort.observations.value)
    return Done([row, remembered], ScanResult(scan_id=row.id, **dict(description)))


def _pooling(request: ScanRequest) -> list[Notice]:
    if request.environment_column is None:
        return []
    return [
        Notice(
            "scan_pools_environments",
            "The scan tests each plant's mean over the environments of {column!r}. For a gene that acts in only some "
            "of them, scan a table of their records.",
            column=request.environment_column,
        )
    ]


def _sheet(table: dict[str, Any]) -> Sheet:
    """Return the table with its lists as arrays of text, and its arrays as floats."""
    columns = {
        name: np.array([text or "" for text in cells]) if isinstance(cells, list) else cells.astype(float)
        for name, cells in table.items()
    }
    return Sheet(columns, {"significant": "bool"})


def _leading(sheet: Sheet) -> list[str]:
    """Return the significant markers, and those at the top of the table by either p-value."""
    count = int(np.clip(LEADING_SHARE * len(sheet), FEWEST_LEADING, MOST_LEADING))
    leads = sheet.columns["significant"] > 0
    for column in ("best_p_value", "p_value"):
        leads[sheet.rows(sort=column)[:count]] = True
    is_tested = np.isfinite(sheet.columns["best_p_value"])  # which the scan's own known markers are not
    return sheet.columns["marker"][leads & is_tested].tolist()


def _training_with(request: ScanRequest, peaks: list[str]) -> dict[str, Any]:
    """Return the request of a training that fits the peaks, without the fields that are at their defaults."""
    chosen = {
        name
        for name, field in TrainingRequest.model_fields.items()
        if getattr(request, name) != field.get_default(call_default_factory=True)
    }
    known_markers = [*request.known_markers, *peaks][:MOST_KNOWN_MARKERS]
    return request.model_dump(mode="json", include=chosen) | {"known_markers": known_markers}
