"""Whether a dataset names its plants by a server's germplasm IDs, which mean other plants anywhere else."""

from collections.abc import Sequence

from app.formats.notes import Understood
from app.store import Store
from app.store.summaries import ConnectionSummary, summary_of
from app.store.tables import Connection, Dataset
from models.base.errors import DataError
from models.base.notices import Notice

BY_ID = "germplasm_id"
MIXED = "mixed"
REMEDY = Notice("use_names", "Import the data with `id_from` set to germplasm_name")


def merged_provenance(store: Store, datasets: Sequence[Dataset], has_aliases: bool) -> Understood:
    """Return what a merge's `understood` keeps of its parts' `id_from` and `connection`."""
    sources = [summary_of(dataset).understood for dataset in datasets]
    by_id = [source for source in sources if source.id_from in (BY_ID, MIXED)]
    if not by_id:
        return Understood()
    names = [dataset.name for dataset in datasets]
    connection = by_id[0].connection
    if not all(_same_server(store, connection, source.connection) for source in by_id):
        raise DataError(
            "ids_of_another_server",
            "{datasets} have germplasm IDs of different servers, where one ID may be two plants. {remedy}.",
            datasets=names,
            remedy=REMEDY,
        )
    if not has_aliases and any(source.id_from not in (BY_ID, MIXED, None) for source in sources):
        raise DataError(
            "ids_mixed_with_names",
            "Of {datasets}, some have germplasm IDs and some have names. {remedy}, or give `aliases`.",
            datasets=names,
            remedy=REMEDY,
        )
    return Understood(id_from=BY_ID if all(each.id_from == BY_ID for each in sources) else MIXED, connection=connection)


def goes_by_name(store: Store, understood: Understood, connection: str) -> bool:
    """Return whether a connection's germplasm are to be found by name, or else by ID."""
    if understood.id_from == MIXED:
        raise DataError(
            "ids_mixed_with_names",
            "The genotypes were merged from germplasm IDs and other names. {remedy}, or predict each batch apart.",
            remedy=REMEDY,
        )
    if understood.id_from == BY_ID and not _same_server(store, understood.connection, connection):
        raise DataError(
            "ids_of_another_server",
            "The genotypes have the germplasm IDs of another server, or of a deleted connection. Here they may be "
            "other plants. {remedy}, or through this connection.",
            remedy=REMEDY,
        )
    return understood.id_from != BY_ID


def _same_server(store: Store, one_id: str | None, other_id: str | None) -> bool:
    """Return whether two connections are the same one, or have the same URL."""
    with store.transaction() as session:
        one = session.get(Connection, one_id)
        other = session.get(Connection, other_id)
    return one_id == other_id or bool(
        one and other and ConnectionSummary.of(one).url == ConnectionSummary.of(other).url
    )
