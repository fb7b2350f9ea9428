"""Joining records to plants: which column holds the IDs, and the other names that plants go by."""

from collections.abc import Collection
from dataclasses import replace

from app.formats import Aliases, Phenotypes, Understood
from app.formats.phenotypes.columns import question, with_ids_from
from app.formats.phenotypes.known_ids import matching_columns
from app.formats.phenotypes.spellings import as_known, respelled
from app.store import Store
from app.store.summaries import summary_of
from app.store.tables import Dataset
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import squeezed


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
    known = set(known)
    other_names = (
        {name for names in aliases.plants() if known.intersection(names) for name in names} if aliases_id else set()
    )
    phenotypes, warnings = _by_matching_column(store.load(dataset), dataset, known, other_names, traits)

    ids = as_known(phenotypes, known.union(*aliases.rows))
    joined = {old: new for old, new in zip(phenotypes.ids, ids, strict=True) if old != new}
    if joined:
        written, usual = next(iter(joined.items()))
        warnings.append(
            Notice(
                "ids_respelled",
                "The case or spacing of {count:,} of the IDs in {file} follows the genotypes: "
                "{written!r} is read as {usual!r}.",
                count=len(joined),
                file=phenotypes.file,
                written=written,
                usual=usual,
            )
        )
    return replace(phenotypes, ids=aliases.resolve(ids, known)), warnings


def _by_matching_column(
    phenotypes: Phenotypes, dataset: Dataset, known: set[str], other_names: set[str], traits: Collection[str]
) -> tuple[Phenotypes, list[str]]:
    """Return the phenotypes with their IDs from the column that matches the known ones; and warnings."""
    understood = understood_of(dataset)
    if understood.id_declared:
        return phenotypes, []
    stored = phenotypes.id_column
    likely = understood.id_candidates or [stored]
    taken = set(map(squeezed, [*traits, *(phenotypes.computed or ())]))
    table = {name: cells for name, cells in phenotypes.columns.items() if name == stored or squeezed(name) not in taken}
    found = matching_columns(table, likely, known, other_names)
    if found == likely == [stored]:
        return phenotypes, []
    if understood.id_declared is None:  # the user may have chosen it, so it stands
        others = [name for name in found if name != stored]
        if (known | other_names).isdisjoint(phenotypes.ids):
            raise DataError(
                "ids_in_other_column",
                "{file} has its IDs from {column!r}, but the genotypes' IDs are found under {others}. "
                "Send the file with `id_column` set.",
                file=phenotypes.file,
                column=stored,
                others=others,
            )
        warning = Notice(
            "ids_also_in_other_column",
            "{file} has its IDs from {column!r}, but the genotypes' IDs are also found under {others}. "
            "Send the file with `id_column` set.",
            file=phenotypes.file,
            column=stored,
            others=others,
        )
        return phenotypes, [warning]
    if len(found) > 1:
        raise DataError("unclear_id_column", "{cause}", cause=question(phenotypes.file, found))
    chosen = replace(phenotypes, ids=respelled(with_ids_from(phenotypes, found[0]))[0].ids, id_column=found[0])
    warning = Notice(
        "id_column_matched",
        "{file}: the IDs are taken from {column!r}, which matches the genotypes' IDs.",
        file=phenotypes.file,
        column=found[0],
    )
    return chosen, [warning]
