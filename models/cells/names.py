"""Names of columns, samples and markers: what they mean, and that they are unique."""

import re
from collections.abc import Callable, Sequence

from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE

SAMPLE = (
    "sample|genotype|geno|gen|plant|accession|line|clone|individual|indiv|ind|taxa|taxon|germplasm|entry|hybrid"
    "|variety|cultivar|tree|gid|iid|name|genótipo|genotipo|génotype|amostra|muestra|planta|acesso"
)
ID_NAME = re.compile(rf"id|(id)?({SAMPLE})s?(id|name|code)?")
MARKER_NAME = re.compile(
    r"(intertek|customer)?(marker|snp|locus|loci|variant|probeset)s?(id|name)?|rs|rsid|alleleid|marcador"
)
CHROMOSOME_NAME = re.compile(r"chr|chrom|chromosome|cromossomo|cromosoma|lg|linkagegroup")
_UNIT = r"bp|cm|kbp?|mbp?|(centi)?morgans?|(kilo|mega)bases?|basepairs?"
_POSITION = "pos|position|chrompos|posição|posicao|posición"
POSITION_NAME = re.compile(rf"(physical|genetic|map)?(({_POSITION})(m|{_UNIT})?|(dist|distance)?({_UNIT}))")
SEASON = "year|yr|season|harvest|ano|año|année|safra|colheita|cosecha"
SITE = "site|location|loc|env|environment|trial|study|experiment|local|localidad|ambiente|ensaio|ensayo"
ENVIRONMENT = f"{SEASON}|{SITE}"
WITHIN_FIELD = "block|blk|rep|repl|replicate|replication|row|col|column|range|plot|bloco|bloque|parcela"
LAYOUT = f"{WITHIN_FIELD}|field|tray|bench|batch"
PARENT = (
    "father|mother|male|female|sire|dam|parent|family|fam|cross|progeny|pedigree|population"
    "|pai|mãe|padre|madre|familia|família|progênie"
)
_NUMBERED = r"(id|name|code|no|number|\d)?"
ENVIRONMENT_NAME = re.compile(rf"({ENVIRONMENT})+{_NUMBERED}")
SEASON_NAME = re.compile(rf"({SEASON})+{_NUMBERED}")
LAYOUT_NAME = re.compile(rf"(sub|i|incomplete)?({ENVIRONMENT}|{LAYOUT})+{_NUMBERED}")
WITHIN_FIELD_NAME = re.compile(rf"(sub|i|incomplete)?({WITHIN_FIELD})+{_NUMBERED}")
PARENT_NAME = re.compile(rf"({PARENT})+{_NUMBERED}")
SUMMARY_NAME = re.compile(r"(grand|overall)?(totals?|sum|mean|average|média)")
PUNCTUATION = re.compile(r"[\W_]")


def plain(name: str) -> str:
    """Return a name without case, spaces or punctuation."""
    folded = name.casefold()
    return folded if folded.isalnum() else PUNCTUATION.sub("", folded)


def squeezed(name: str) -> str:
    """Return a name without case or spaces."""
    return "".join(name.casefold().split())


def named(pattern: re.Pattern[str], names: Sequence[str]) -> list[str]:
    """Return the names that match the pattern, ignoring case, spaces and punctuation."""
    return [name for name in names if pattern.fullmatch(plain(name))]


def find_column(wanted: str, columns: Sequence[str], file: str) -> str:
    """Return the column of that exact name, or else the only one that differs from it in case or spaces."""
    if wanted in columns:
        return wanted
    near = [column for column in columns if squeezed(column) == squeezed(wanted)]
    if len(near) > 1:
        raise DataError(
            "ambiguous_column",
            "{file}: {column!r} could be any of the columns {columns}. Give the exact name.",
            file=file,
            column=wanted,
            columns=near,
        )
    if not near:
        raise DataError(
            "unknown_column",
            "{file} has no column {column!r}. Its columns are {columns:60}.",
            file=file,
            column=wanted,
            columns=list(filter(None, columns)),
        )
    return near[0]


def term_columns(term: str, columns: Sequence[str], id_column: str, file: str) -> list[str]:
    """Return the columns of a design's term: one, or those of an interaction `a:b`. `id` is the ID column."""
    parts = [term] if term in columns else [part.strip() for part in term.split(":")]
    return sorted({id_column if part == "id" else find_column(part, columns, file) for part in parts})


def require_unique(names: Sequence[str], what: str, place: Callable[[int], str], remedy: str = "") -> None:
    """Refuse a blank or repeated name. `place` says where the name of a given index stands."""
    distinct = set(names)
    if len(distinct) == len(names) and "" not in distinct:
        return
    seen: dict[str, int] = {}
    for index, name in enumerate(names):
        if not name:
            raise DataError("blank_name", "{place}: the {what} is blank. Fill it in.", place=place(index), what=what)
        if seen.setdefault(name, index) != index:
            raise DataError(
                "repeated_name",
                "{place}: the {what} {name!r} is a duplicate, first seen at {first_place}. {remedy}",
                place=place(index),
                what=what,
                name=name[:LONGEST_QUOTE],
                first_place=place(seen[name]),
                remedy=remedy or "Rename or remove one of them.",
            )
