"""Whose records and calls they are: the IDs by which phenotypes and genotypes join."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from app.brapi.paging import by_id
from app.brapi.replies import Json, text
from app.brapi.server import Server
from models.base.errors import DataError
from models.base.notices import Notice

IdFrom = Literal["germplasm_name", "germplasm_id", "sample_name"]


def germplasm_names(server: Server, rows: list[Json]) -> list[str]:
    """Return each row's germplasm name, looked up by ID if need be. It is blank if the row has neither."""
    known = by_id(server, "germplasm", {text(row, "germplasmDbId") for row in rows if not text(row, "germplasmName")})
    return [text(row, "germplasmName") or text(known, text(row, "germplasmDbId"), "germplasmName") for row in rows]


def refuse_namesakes(names: Iterable[str], rows: list[Json]) -> None:
    """Refuse a name that several germplasm share."""
    ids = defaultdict(set)
    for name, row in zip(names, rows, strict=True):
        ids[name].add(text(row, "germplasmDbId"))
    shared = [name for name, found in ids.items() if name and len(found - {""}) > 1]
    if shared:
        raise DataError(
            "ambiguous_germplasm_names",
            "{count} names belong to several germplasm, which would be taken for one plant: {names}. "
            "Set `id_from` to germplasm_id, or rename them on the server.",
            count=len(shared),
            names=shared,
        )


def call_set_ids(
    server: Server, variant_set: str, call_sets: list[Json], id_from: IdFrom
) -> tuple[list[str], list[Notice]]:
    """Return the ID of each call set's plant, and warnings."""
    direct = [_own_germplasm(server, variant_set, row) for row in call_sets]
    wanted = [row for row, id in zip(call_sets, direct, strict=True) if id_from == "sample_name" or not id]
    known = by_id(server, "samples", {text(row, "sampleDbId") for row in wanted})
    samples = [known.get(text(row, "sampleDbId"), {}) for row in call_sets]
    links = [{"germplasmDbId": id} if id else sample for id, sample in zip(direct, samples, strict=True)]
    if id_from == "germplasm_id":
        ids = [text(link, "germplasmDbId") for link in links]
        remedy = Notice("use_names", "Set `id_from` to germplasm_name or sample_name.")
        _require_all(ids, call_sets, "germplasm", remedy)
        return ids, []
    by_sample = [text(sample, "sampleName") for sample in samples]
    names = by_sample if id_from == "sample_name" else germplasm_names(server, links)
    refuse_namesakes(names, links)
    ids = [name or other or _own_name(row) for name, other, row in zip(names, by_sample, call_sets, strict=True)]
    _require_all(ids, call_sets, "name", "Link them to samples or germplasm on the server.")
    unlinked = [id for id, name in zip(ids, names, strict=True) if not name]
    if unlinked:
        return ids, [
            Notice(
                "unlinked_call_sets",
                "{count} call sets lead to no {link}, and go by their sample's name or their own: {ids}.",
                count=len(unlinked),
                link=id_from.replace("_", " "),
                ids=unlinked,
            )
        ]
    return ids, []


def _own_germplasm(server: Server, variant_set: str, call_set: Json) -> str:
    """Return the germplasm ID that a call set itself gives, if any.

    Breedbase names it beside the standard's fields. Germinate, which has no samples, writes `dataset-germplasm`.
    """
    joined = re.fullmatch(rf"{re.escape(variant_set)}-(\d+)", text(call_set, "callSetDbId"))
    is_germinate = "germinate" in text(server.info, "result", "serverName").lower()
    named = text(call_set, "germplasmDbId") or text(call_set, "additionalInfo", "germplasmDbId")
    return named or (joined[1] if joined and is_germinate else "")


def _own_name(call_set: Json) -> str:
    """Return a call set's name, or nothing if it is only one of Gigwa's serial numbers."""
    name = text(call_set, "callSetName")
    return "" if name.isdecimal() and "§" in text(call_set, "callSetDbId") else name


def _require_all(ids: list[str], call_sets: list[Json], what: str, remedy: str) -> None:
    lacking = [text(row, "callSetDbId") for id, row in zip(ids, call_sets, strict=True) if not id]
    if lacking:
        raise DataError(
            "unnamed_call_sets",
            "{count} call sets have no {what} on the server: {call_sets}. {remedy}",
            count=len(lacking),
            what=what,
            call_sets=lacking,
            remedy=remedy,
        )
