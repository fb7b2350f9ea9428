"""Joining records to plants: which column holds the IDs, how they are spelled, and their aliases."""

from collections.abc import Collection
from dataclasses import replace

from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.aliases import Aliases
from models.cells.id_column import question, with_ids_from
from models.cells.known_ids import matching_columns
from models.cells.names import squeezed
from models.cells.phenotypes import Phenotypes
from models.cells.spellings import as_known, respelled


def under_known_ids(
    phenotypes: Phenotypes,
    known: Collection[str],
    aliases: Aliases | None = None,
    traits: Collection[str] = (),
    id_declared: bool | None = True,
    id_candidates: list[str] | None = None,
) -> tuple[Phenotypes, list[str]]:
    """Return the phenotypes with each record under its plant's name among the `known` IDs; and warnings.

    `id_declared` says whether the user named the ID column, and is None if that was not recorded. If not, the IDs come
    from the column that matches the known ones: preferably one of `id_candidates`, and never one of `traits`.
    """
    aliases = aliases or Aliases([], [])
    known = set(known)
    plants = aliases.plants() if aliases.rows else []
    other_names = {name for names in plants if known.intersection(names) for name in names}
    warnings: list[str] = []
    if not id_declared:
        likely = id_candidates or [phenotypes.id_column]
        phenotypes, warnings = _by_matching_column(
            phenotypes, likely, known, other_names, traits, may_be_declared=id_declared is None
        )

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
    phenotypes: Phenotypes,
    likely: list[str],
    known: set[str],
    other_names: set[str],
    traits: Collection[str],
    may_be_declared: bool,
) -> tuple[Phenotypes, list[str]]:
    """Return the phenotypes with their IDs from the column that matches the known ones; and warnings."""
    stored = phenotypes.id_column
    taken = set(map(squeezed, [*traits, *(phenotypes.computed or ())]))
    table = {name: cells for name, cells in phenotypes.columns.items() if name == stored or squeezed(name) not in taken}
    found = matching_columns(table, likely, known, other_names)
    if found == likely == [stored]:
        return phenotypes, []
    if may_be_declared:  # the user may have chosen it, so it stands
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
