"""Plants that go by different IDs in different files."""

import re
from collections.abc import Collection
from dataclasses import replace

from app.formats import Aliases, Phenotypes
from app.formats.text.names import plain
from app.store import Store


def near_matches(scored: list[str], genotyped: list[str]) -> dict[str, str]:
    """IDs that differ only in case, punctuation or leading zeros. They are suggested, and never applied."""

    def essence(id: str) -> str:
        return re.sub(r"(?<!\d)0+(?=\d)", "", plain(id))

    lookalikes = {essence(id): id for id in genotyped}
    return {id: lookalikes[essence(id)] for id in scored[:1000] if essence(id) in lookalikes}


def suggestion(alike: dict[str, str]) -> str:
    return "".join(f" Is {scored!r} the same as {genotyped!r}?" for scored, genotyped in list(alike.items())[:3])


def load_aliases(store: Store, dataset_id: str | None) -> Aliases:
    return store.load(store.dataset(dataset_id, "aliases")) if dataset_id else Aliases([], [])


def with_aliases(store: Store, phenotypes: Phenotypes, aliases: str | None, known: Collection[str]) -> Phenotypes:
    """The same records, each under the name of its plant that is among the `known` IDs."""
    return (
        replace(phenotypes, ids=load_aliases(store, aliases).resolve(phenotypes.ids, known)) if aliases else phenotypes
    )
