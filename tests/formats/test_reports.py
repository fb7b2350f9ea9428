import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats import ReadOptions, read_genotypes, read_phenotypes
from app.formats.registry import GENOTYPE_FORMATS
from models.base.errors import DataError
from models.genotypes.genotypes import Genotypes, Markers
from tests.support.lab_files import HAPMAP_COLUMNS, WRITERS

REPORTS = {name: module for name, module in GENOTYPE_FORMATS.items() if name not in ("vcf", "plink", "table")}
POPULATION = Genotypes(
    ["007", "Catuaí", "NA", "1E5"],
    Markers(["m1", "m2", "m_3"], ["G", "T", "G"], ["A", "C", "C"], ["1", "1", "2"], np.array([10.0, 2000.0, 30.0])),
    np.array([[0, 1, 2], [1, 2, -1], [2, -1, 0], [0, 0, 1]], np.int8),
    2,
)
DART = "*,*,*,*,P1,P1,P1,P1\nAlleleID,CloneID,SNP,FreqHets,a,b,c,d\n"
DOSES = "".join(f"*,*,*,*,*,{cells}\n" for cells in ["o,o", "9,9", "1,1", "A,B", "1,1", "x,x", "Rubi,Tupi"])
DOSES += "MarkerID,AvgCountRef,AvgCountSnp,Chrom,ChromPos,2551,2552\nm1,9,9,chr1,50,2,0\nm2,9,9,chr1,70,1,-\n"
ILLUMINA = "[Header]\nGSGT Version,2.0.4\nContent,,chip.bpm\nNum SNPs,2\n[Data]\n"
MATRIX = ILLUMINA + ",a,b\nm1,AA|0.91,AB|0.8\ngi|1,BB|1,--|0.0000\n"
GRID = "KBiosciences grid report\nProject,1\n\nDNA \\ Assay,m1,m2\na,A:G,-:-\nNTC,NTC,NTC\nb,G:G,TA:-\na,A:A,?\n"
CROSS = "rust,sex,id,m1,m2\n,,,1,X\n,,,0,12.5\n3,f,a,A,H\n-,m,b,B,C\n"
ROTATED = "rust,,,3,-\nsex,,,f,m\nid,,,a,b\nm1,1,0,A,B\nm2,X,12.5,H,C\n"
RAW = "FID IID PAT MAT SEX PHENOTYPE "


def hapmap(*markers, header=HAPMAP_COLUMNS):
    """Each marker is its alleles, its strand and its calls."""
    rows = [marker.split() for marker in markers]
    lines = [[*header.split(), *(f"s{i}" for i in range(len(rows[0]) - 2))]]
    lines += [[f"m{i}", row[0], "1", str(i), row[1], *["NA"] * 6, *row[2:]] for i, row in enumerate(rows, 1)]
    return "".join("\t".join(line) + "\n" for line in lines)


def by_marker(read):
    markers = read.markers
    return list(zip(markers.counted, markers.other, read.calls.T.tolist(), strict=True))


def resaved(text, separator, quoting, line_end):
    was = next(mark for mark in "\t, " if mark in text)
    rows = list(csv.reader(text.splitlines(), delimiter=was))
    width, out = max(map(len, rows)) + 2, io.StringIO()
    rows = [["Results of May"], [], *rows[:-1], [], rows[-1]]
    writer = csv.writer(out, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return out.getvalue()


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("form", "encoding"),
    [
        (None, "utf-8"),
        ((";", csv.QUOTE_MINIMAL, "\r\n"), "cp1252"),
        ((",", csv.QUOTE_ALL, "\r"), "utf-8-sig"),
        (("\t", csv.QUOTE_MINIMAL, "\r\n"), "utf-16"),
    ],
)
def test_a_population_comes_back_however_it_was_saved(upload, writer, form, encoding):
    files = {name: resaved(text, *form) if form else text for name, text in WRITERS[writer](POPULATION).items()}
    read, understood = read_genotypes(
        [upload(name, text.encode(encoding)) for name, text in files.items()], ReadOptions()
    )
    assert (read.samples, read.markers.names) == (POPULATION.samples, POPULATION.markers.names)
    assert by_marker(read) == by_marker(POPULATION)
    assert (understood.warnings, read.calls.dtype, read.calls.flags.c_contiguous) == ([], np.int8, True)
    assert {"orientation", "coding", "separator", "header_row"} <= understood.model_fields_set
    if writer not in ("kasp", "plink_raw"):
        assert (read.markers.chromosomes, read.markers.positions.tolist()) == (["1", "1", "2"], [10, 2000, 30])


@pytest.mark.parametrize(
    ("content", "options", "markers"),
    [
        (hapmap("A/G + AG GA R NN AT GG"), {}, [("G", "A", [1, 1, 1, -1, -1, 2])]),
        (hapmap("+/- + + 0 - N", "A/- + AA A- -- NN"), {}, [("-", "+", [0, 1, 2, -1]), ("-", "A", [0, 1, 2, -1])]),
        (hapmap("C/A + CCCC CACA AAAC NNNN"), {}, [("A", "C", [0, 2, 3, -1])]),
        (hapmap("A/G - AA AG GG", "A/T - AA AT TT"), {}, [("C", "T", [0, 1, 2]), ("A", "T", [0, 1, 2])]),
        (hapmap("A/G/T + AA GG TT", "A/G + AA XX GG"), {"missing": "xx"}, [("G", "A", [0, -1, 2])]),
        (hapmap("A/G + -1 0 1"), {"coding": "-1/0/1"}, [("", "", [0, 1, 2])]),
        (
            hapmap("A/G + a g", header="rs. allele Chr pos strand assembly. center protLSID assayLSID panel QCcode"),
            {},
            [("G", "A", [0, 2])],
        ),
        (DART + "1|F|0-5:A>G-5:A>G,1,5:A>G,0.3,0,1,2,-\n", {}, [("G", "A", [0, 2, 1, -1])]),
        (DART + "1|F|0-5:A>G-5:A>G,1,5:A>G,0,0,1,1,0\n1|F|0--5:A>G,1,,0,1,0,1,0\n", {}, [("G", "A", [0, 2, 1, -1])]),
        ("MarkerName,AlleleType,AlleleSequence,a,b\nm,Ref,TGCA,1,1\nm,Snp,TGTA,0,1\n", {}, [("T", "C", [0, 1])]),
        ("CloneID,OneRatio,Reproducibility,a,b,c\n1,0.5,1,1,0,-\n", {}, [("present", "absent", [2, 0, -1])]),
        (DOSES, {"ploidy": 4}, [("", "", [2, 4]), ("", "", [3, -1])]),
        (GRID, {}, [("G", "A", [-1, 2]), ("TA", "-", [0, 1])]),
        ("Sample,Assay,Call\na,m,A:A\na,m,?\nb,m,A:C\nb,m,C:A\nw,m,NTC\n", {}, [("C", "A", [0, 1])]),
        (MATRIX, {}, [("B", "A", [0, 1]), ("B", "A", [2, -1])]),
        (ILLUMINA + "SNP Name,Sample ID,Allele1 - AB,Allele2 - AB\nm,a,A,A\nm,b,-,-\n", {}, [("B", "A", [0, -1])]),
        (
            "SNP Name,Sample ID,Allele1 - Top,Allele2 - Top,Allele1 - Forward,Allele2 - Forward\nm,a,A,G,T,C\n",
            {},
            [("T", "C", [1])],
        ),
        ("# fjFile = GENOTYPE\n# fjFavAllele\tm\tA\nLine\tm\na\tA\nb\tA/T\nc\t-\n", {}, [("T", "A", [0, 1, -1])]),
        (CROSS, {}, [("B", "A", [0, 2]), ("B", "A", [1, -1])]),
        (ROTATED, {}, [("B", "A", [0, 2]), ("B", "A", [1, -1])]),
        ("id,m1,m2\n,1,1\na,AA,AB\nb,BB,-\n", {}, [("B", "A", [0, 2]), ("B", "A", [1, -1])]),
        (RAW + "m_A m_HET n_0\nf a 0 0 0 -9 1 1 0\nf b 0 0 0 -9 2 0 NA\n", {}, [("A", "", [1, 2]), ("", "", [-1, -1])]),
    ],
)
def test_calls_and_alleles(genotypes, content, options, markers):
    read, understood = genotypes(content, **options)
    assert by_marker(read) == markers
    assert understood.format != "table"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (hapmap("A/G + 0 1 2"), {}, "set `coding`"),
        (hapmap("A/G + AA AG"), {"coding": "012"}, "Leave `coding` unset"),
        (hapmap("A/G + AA AG"), {"ploidy": 4}, "row 2, sample 's.', marker 'm1'.*`ploidy`"),
        (DART + "1|F|0-5:A>G,1,5:A>G,0.3,0,1,2,-\n", {"coding": "012"}, "Leave `coding` unset"),
        (DART + "1|F|0-5:A>G,1,5:A>G,0.3,0,1,2,-\n", {"ploidy": 4}, "Leave `ploidy` unset"),
        (DART + "1|F|0-5:A>G,1,5:A>G,0.5,0,1,1,2\n", {}, "heterozygotes .* are its 1s"),
        (DART + "1|F|0--5:A>G,1,,0,1,0,1,0\n", {}, "row 3.* lacks its other row"),
        (DART + "1|F|0--5:A>G,1,,0,14,0,9,0\n1|F|0-5:A>G-5:A>G,1,5:A>G,0,0,7,3,0\n", {}, "read counts"),
        (DART.replace("AlleleID,CloneID", "Tag,Clone") + "1,1,5:A>G,0.3,0,1,2,-\n", {}, "lacks DArT's header"),
        (DOSES, {}, "Set `ploidy`"),
        (DOSES, {"ploidy": 1}, "sample 'Rubi', marker 'm1': 2 is above the ploidy"),
        (ILLUMINA + "SNP Name,Sample ID,X,Y\nm,a,1,2\n", {}, "has no calls"),
        ("# fjFile = MAP\nm\t1\t5\n", {}, "GENOTYPE"),
        (CROSS + "1,f,c,A,Q\n", {}, "row 6.*'Q' is not a call"),
        (RAW + "m_A\nf a 0 0 0 -9 1\ng a 0 0 0 -9 1\n", {}, "IID alone"),
    ],
)
def test_refusals(genotypes, content, options, message):
    with pytest.raises(DataError, match=message):
        genotypes(content, **options)


def test_hapmap_calls_stand_against_the_alleles_column(genotypes):
    read, understood = genotypes(hapmap("G/T + GG CC CG"))
    assert by_marker(read) == [("G", "C", [2, 0, 1])]
    assert any(warning.startswith("2 calls") for warning in understood.warnings)


@pytest.mark.parametrize(
    ("content", "counts"),
    [
        (
            hapmap("A/G - AG GG AT", "A/C/T + AA CC TT"),
            {"bad_calls": 1, "complemented": 1, "left_out": {"multiallelic": 1}},
        ),
        (GRID, {"conflicting_calls": 1, "control_calls": 2}),
        (CROSS, {"partial_calls": 1}),
    ],
)
def test_what_is_changed_is_counted(genotypes, content, counts):
    assert counts.items() <= dict(genotypes(content)[1]).items()


def test_repeated_dart_samples_are_all_kept(genotypes):
    read, understood = genotypes(DART.replace("a,b,c,d", "a,a,a#2,a") + "1|F|0-5:A>G,1,5:A>G,0.3,0,1,2,-\n")
    assert read.samples == ["a", "a#3", "a#2", "a#4"]
    assert "repeated" in understood.warnings[0]


def test_dartag_samples_have_the_breeders_names(genotypes):
    read, _ = genotypes(DOSES, ploidy=4)
    assert (read.samples, read.markers.positions.tolist()) == (["Rubi", "Tupi"], [50, 70])


def test_a_map_places_the_markers_of_a_report(upload):
    files = [upload("map.csv", "marker,chrom,pos\nm2,3,9\nm1,2,7\n"), upload("grid.csv", GRID)]
    assert read_genotypes(files, ReadOptions())[0].markers.positions.tolist() == [7, 9]


@pytest.mark.parametrize(
    ("content", "ids"), [(CROSS, ["a", "b"]), (ROTATED, ["a", "b"]), (CROSS.replace("id", "note"), ["1", "2"])]
)
def test_a_cross_holds_phenotypes_under_the_same_ids(genotypes, phenotypes, content, ids):
    read, scores = genotypes(content)[0], phenotypes(content)
    assert read.samples == scores.ids == ids
    assert (scores.values("rust"), read.markers.positions.tolist()) == ([3, None], [0, 12.5])
    assert "m1" not in scores.columns


@pytest.mark.parametrize(
    "content",
    [
        "id,m1,m2\na,A,H\nb,B,A\n",
        ",m1,m2\na,0,1\nb,2,1\n",
        "Trial 4,2026\n,m1,m2\na,A,H\nb,B,A\n",
        "Trial 4,,\n,m1,m2\na,A,H\nb,B,A\n",
        "CloneID,m1,m2\na,0,1\nb,2,1\n",
        "MarkerID,CallRate,a,b\nm1,1,0,1\nm2,1,2,1\n",
        "marker,alleles,chrom,pos,a,b\nm1,A/G,1,5,AA,AG\n",
        "FID,IID,m1\nf,a,0\nf,b,1\n",
        "id,height,yield\n,cm,kg/m2\na,12,3\n",
    ],
)
def test_a_plain_table_is_no_report(upload, content):
    assert [name for name, module in REPORTS.items() if module.recognises([upload("calls.csv", content)])] == []


def test_a_long_report_of_unrelated_samples_and_markers_is_refused_early(genotypes):
    with pytest.raises(DataError, match="share almost no markers"):
        genotypes("Sample,Assay,Call\n" + "".join(f"s{i},m{i},A:A\n" for i in range(5000)))


SEEDS = [*(write(POPULATION) for write in WRITERS.values())]
SEEDS += [{"calls.csv": text} for text in (DOSES, MATRIX, GRID, CROSS, ROTATED)]
PIECES = st.sampled_from([b"", *(bytes([byte]) for byte in b'\t,; "\n\r*-/:|#0129ANH\0\xff')]) | st.binary(max_size=3)


@settings(max_examples=600, derandomize=True, deadline=None)
@given(st.sampled_from(SEEDS), st.data())
def test_damage_gives_only_clear_errors(upload, seed, data):
    files = []
    for name, text in seed.items():
        content = bytearray(text.encode())
        for _ in range(data.draw(st.integers(0, 4))):
            start = data.draw(st.integers(0, len(content)))
            content[start : start + data.draw(st.sampled_from([0, 1, 1, 3, 12, 10**4]))] = data.draw(PIECES)
        files.append(upload(name, bytes(content)))
    options = ReadOptions(
        format=data.draw(st.sampled_from([*[None] * len(REPORTS), *REPORTS])),
        ploidy=data.draw(st.sampled_from([None, 2])),
    )
    with suppress(DataError):
        read, _ = read_genotypes(files, options)
        assert read.calls.shape == (len(set(read.samples)), len(set(read.markers.names)))
        assert -1 <= read.calls.min() <= read.calls.max() <= read.ploidy
    with suppress(DataError):
        read_phenotypes(files, ReadOptions(format="rqtl"))
