"""Loading stored phenotypes, with their records under the IDs of their plants."""

from collections.abc import Collection

from app.formats import Aliases, Phenotypes, Understood
from app.store import Store
from app.store.summaries import summary_of
from app.store.tables import Dataset
from models.base.errors import DataError
from models.cells.id_column import question
from models.cells.joining import under_known_ids


def understood_of(dataset: Dataset) -> Understood:
    """Return how the dataset's files were read."""
    return summary_of(dataset).understood


def load_aliases(store: Store, dataset_id: str | None) -> Aliases:
    """Return the stored alias table, or an empty one if none is named."""
    return store.load(store.dataset(dataset_id, "aliases")) if dataset_id else Aliases([], [])


def load_records(store: Store, dataset: Dataset) -> Phenotypes:
    """Return stored phenotypes, for a use that has no genotypes to show which column holds the plants."""
    phenotypes: Phenotypes = store.load(dataset)
    likely = understood_of(dataset).id_candidates
    if likely:
        raise DataError("unclear_id_column", "{cause}", cause=question(phenotypes.file, likely))
    return phenotypes


def id_provenance(parents: list[Dataset]) -> Understood:
    """Return, for a dataset made from these, the note that the user is known to have named no ID column."""
    is_inferred = all(understood_of(parent).id_declared is False for parent in parents)
    return Understood(id_declared=False) if is_inferred else Understood()


def load_matched(
    store: Store, dataset_id: str, known: Collection[str], aliases_id: str | None = None, traits: Collection[str] = ()
) -> tuple[Phenotypes, list[str]]:
    """Return phenotypes with each record under its plant's name among the `known` IDs; and warnings.

    `traits` are columns that the request puts to another use.
    """
    dataset = store.dataset(dataset_id, "phenotypes")
    aliases = load_aliases(store, aliases_id)
    understood = understood_of(dataset)
    return under_known_ids(
        store.load(dataset), known, aliases, traits, understood.id_declared, understood.id_candidates
    )
