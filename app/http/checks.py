"""What several routes check before they queue a job, so that a slip of the keyboard does not wait its turn."""

from app.store.summaries import summary_of
from app.store.tables import Dataset
from models.cells.names import find_column, term_columns
from models.trials.design import Design


def check_columns(phenotypes: Dataset, columns: list[str], design: Design | None = None) -> None:
    """Refuse a column, or a term of the design, that the phenotypes lack."""
    summary = summary_of(phenotypes)
    names = summary.columns or []
    for column in columns:
        find_column(column, names, phenotypes.name)
    if not design:
        return
    for column in design.covariates + design.ignore:
        find_column(column, names, phenotypes.name)
    id_column = summary.understood.id_column or "id"  # the genotypes may yet show which it is
    for term in design.fixed + (design.random or []):
        term_columns(term, names, id_column, phenotypes.name)
