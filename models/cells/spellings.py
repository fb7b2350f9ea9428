"""Labels that differ only in case or spacing: slips of the keyboard, unless the records show two things."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.id_column import GLANCE, MANY, Cells, Column
from models.cells.names import LAYOUT_NAME, named
from models.cells.numerals import is_value
from models.cells.phenotypes import Phenotypes

IDLE_SPACE = re.compile(r"(?<![\d\s])\s+|\s+(?![\d\s])")  # that in `1 12` and `11 2` is not
MEASUREMENTS = re.compile(r"[\d-]*[.,][\d.,-]*")
ALLELES = re.compile(r"(([a-z])[/|]?\2)+|([a-z]+\d*)[/|]?\3")  # as in Aa, AaBb and Rpg1/rpg1, where case is the meaning
ONE_LABEL = 1.25  # times a typical label's records: spellings that add up to no more are one label
RARE_SLIP = 0.25  # of a typical label's records: a spelling with no more is a slip


def essence(label: str) -> str:
    """Return a label without case or spacing.

    >>> essence("North  Field 2"), essence("1  12")
    ('northfield2', '1 12')
    """
    label = label.casefold()
    return label if label.isalnum() else " ".join(IDLE_SPACE.sub("", label).split())


def respelled(phenotypes: Phenotypes, id_columns: Collection[str] = ()) -> tuple[Phenotypes, list[str]]:
    """Return the records with each label in its most common spelling, and warnings of what was joined or kept apart.

    Columns that may hold the plants keep their cells, since the genotypes may yet show two plants. Only `ids` changes.
    """
    ids = phenotypes.ids
    columns = dict(phenotypes.columns)
    warnings = []
    for name, cells in phenotypes.columns.items():
        if not _may_have_variants(cells):
            continue
        column = Column(name, list(ids) if name == phenotypes.id_column else cells)
        if name == phenotypes.id_column:
            usual = _usual_spellings(_slips_of_ids(column, phenotypes))
            ids = [usual.get(id, id) for id in ids]
        elif name in id_columns or column.is_named_like_ids:
            usual = {}
        else:
            usual = _usual_spellings(_slips_of_labels(column, phenotypes.missing or []))
            columns[name] = [cell and usual.get(cell, cell) for cell in cells]
        warnings += _warnings(phenotypes, column, usual)
    return replace(phenotypes, ids=ids, columns=columns), warnings


def as_known(phenotypes: Phenotypes, known: Collection[str]) -> list[str]:
    """Return the IDs as the genotypes spell them, unless two genotypes differ only in case or spacing."""
    written = [cell or "" for cell in phenotypes.columns[phenotypes.id_column]]
    if set(written).issubset(known):
        return written
    spelling = {essence(id): id for id in known}
    if len(spelling) < len(known):
        return written
    kept_apart = {id for group in _variants(Counter(phenotypes.ids)) for id in group}
    renamed = {id: spelling.get(essence(id), id) for id in set(phenotypes.ids) - kept_apart}
    return [renamed.get(id, cell) for id, cell in zip(phenotypes.ids, written, strict=True)]


def _may_have_variants(cells: Cells) -> bool:
    """A quick test, which most columns fail."""
    if MEASUREMENTS.fullmatch("".join(filter(None, cells[:GLANCE]))):
        return False
    labels = set(filter(None, cells))
    text = "\0".join([*labels, ""])
    bare = "".join(text.casefold().split()).replace(".\0", "\0")
    return bare != text and len(set(bare.split("\0")) - {""}) < len(labels)


def _variants(counts: dict[str, int]) -> list[list[str]]:
    """Each set of spellings, with the most common first or, of equals, the one written like other labels."""
    styles = Counter(map(_style, counts))
    groups = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], -styles[_style(label)])):
        groups[essence(label)].append(label)
    return [group for group in groups.values() if len(group) > 1 and not any(map(is_value, group))]


def _style(label: str) -> tuple[bool, bool, int]:
    return label.isupper(), label.islower(), label.count(" ")


def _usual_spellings(groups: Iterable[list[str]]) -> dict[str, str]:
    return {label: usual for usual, *others in groups for label in others}


def _other_counts(column: Column, groups: list[list[str]]) -> list[int]:
    """The numbers of records of the labels that have one spelling."""
    varied = {label for group in groups for label in group}
    return [count for label, count in column.counts.items() if label not in varied]


def _slips_of_ids(column: Column, phenotypes: Phenotypes) -> list[list[str]]:
    """Spellings are one plant's if they add up to one plant's records. If any do not, case tells plants apart."""
    groups = _variants(column.counts)
    others = _other_counts(column, groups)
    if not groups or not others or np.median(others) < 2:
        return []
    layout = [phenotypes.columns[name] for name in named(LAYOUT_NAME, list(phenotypes.columns))]
    places = [tuple(map(essence, filter(None, cells))) for cells in zip(*layout, strict=True)]
    if places and len(set(zip(column.cells, places, strict=True))) == len(places):
        is_twice = len(set(zip(map(essence, phenotypes.ids), places, strict=True))) < len(places)
        most = 0 if is_twice else max(others)
    else:
        most = int(np.median(others))
    fit = all(sum(column.counts[id] for id in group) <= most for group in groups)
    return groups if fit else []


def _slips_of_labels(column: Column, missing: list[str]) -> list[list[str]]:
    """Sites and blocks are never told apart by case. Alleles are, and parents may be."""
    codes = set(map(essence, missing))
    groups = [group for group in _variants(column.counts) if essence(group[0]) not in codes]
    if column.is_layout:
        return groups
    others = _other_counts(column, groups)
    groups = [group for group in groups if not ALLELES.fullmatch(essence(group[0])) and (others or len(group[0]) > 2)]
    if not others or (column.levels < MANY and not column.is_parent):
        return groups
    typical = float(np.median(others))

    def is_one_label(group: list[str]) -> bool:
        counts = [column.counts[label] for label in group]
        return sum(counts) <= ONE_LABEL * typical or counts[1] <= RARE_SLIP * typical

    return list(filter(is_one_label, groups))


def _warnings(phenotypes: Phenotypes, column: Column, usual: dict[str, str]) -> list[str]:
    """Warn of the first label that was joined to another, and of the first that was kept apart."""

    def place(label: str) -> str:
        return phenotypes.place(column.cells.index(label), column.name)

    warnings: list[str] = []
    if usual:
        label = next(iter(usual))
        more = Notice("more_spellings", " So are {count:,} more as their usual spellings.", count=len(usual) - 1)
        warnings.append(
            Notice(
                "spellings_joined",
                "{place}: {label!r} is read as {usual!r}.{more}",
                place=place(label),
                label=label[:LONGEST_QUOTE],
                usual=usual[label][:LONGEST_QUOTE],
                more=more if len(usual) > 1 else "",
            )
        )
    seen: dict[str, str] = {}
    for label in column.counts:
        if label in usual or is_value(label):
            continue
        first = seen.setdefault(essence(label).rstrip("."), label)
        if first != label:
            warnings.append(
                Notice(
                    "spellings_kept_apart",
                    "{place}: {label!r} is kept apart from {other!r}.",
                    place=place(label),
                    label=label[:LONGEST_QUOTE],
                    other=first[:LONGEST_QUOTE],
                )
            )
            break
    return warnings
