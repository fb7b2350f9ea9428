"""PLINK's text and version 2 sets, Axiom calls, the files of linkage programs, and VCF calls without reads."""

import random
from contextlib import suppress

import numpy as np
import pytest
from pgenlib import PgenWriter

from app.cli.companions import with_companions
from app.formats import ReadOptions, read_genotypes, read_phenotypes
from app.runtime.budget import Budget
from models.base.errors import DataError

CALLS = [[0, 2], [1, -1], [2, 1]]
IDS = ["P1", "P2", "P3"]
MAP = "1\tm1\t0\t1000\n2\tm2\t0\t2000\n"
PED = "F P1 0 0 0 -9 A A T T\nF P2 0 0 0 -9 G A 0 0\nF P3 0 0 0 -9 G G C T\n"
FAM = "".join(f"F {id} 0 0 0 -9\n" for id in IDS)
PVAR = "##source=test\n#CHROM\tPOS\tID\tREF\tALT\n1\t1000\tm1\tA\tG\n2\t2000\tm2\tC\tT\n"
PSAM = "#IID\tSEX\nP1\tNA\nP2\tNA\nP3\tNA\n"
AXIOM = (
    "#%guid=1\n" * 60
    + "#Calls: -1=NN, 0=AA, 1=AB, 2=BB\nprobeset_id\tP1.CEL\tP2.CEL\tP3.CEL\nm1\t0\t1\t2\nm2\t2\t-1\t1\n"
)
SUITE = (
    "##batch-folder=x\nprobeset_id\tP1.CEL_call_code\tP2.CEL_call_code\tP3.CEL_call_code\tChr_id\tStart\n"
    "m1\t{}\t{}\t{}\t1\t1000\nm2\t{}\t{}\t{}\t---\t---\n"
)
ONEMAP = (
    "data type f2 intercross\n3 2 1 1 1\nP1 P2 P3\n*m1 A.H.B a ab b\n*m2 A.H.B b - ab\n"
    "*CHROM 1 2\n*POS 1000 2000\n*rust 1.5 - 3\n"
)
MAPMAKER = (
    "# a cross\ndata type f2 intercross\n3 2 3 symbols 1=A 2=H 3=B 0=-\n\n*m1 12\n   3\n*m2 3 0 2 # checked\n"
    "*id P1 P2 P3\n*rust 1.5 -\n3\n*logrust = log(rust)\n"
)
LOC = (
    "; a cross\nname = x\npopt = F2\nnloc = 2\nnind = 3\n\nm1 (a,h,b)\n ah b\nm2 b u h ; checked\n"
    "individual names:\nP1\nP2\nP3\n"
)
QUA = "ntrt = 2\nnind = 3\nmiss = *\nname\nrust\nP1 1.5\nP2 *\nP3 3\n"
SETS = {
    "ped": {"a.ped": PED, "a.map": MAP},
    "ped, unnamed, with a short map": {"1": MAP.replace("\t0\t", " "), "2": "# note\n" + PED},
    "ped, compound": {"a.ped": "F P1 0 0 0 1 AA TT\nF P2 0 0 0 1 GA 00\nF P3 0 0 0 1 GG CT\n", "a.map": MAP},
    "ped, 1234": {"a.ped": PED.translate(str.maketrans("ACGT", "1234")), "a.map": MAP},
    "ped, 12": {"a.ped": PED.translate(str.maketrans("ACGT", "1122")), "a.map": MAP},
    "ped, IDs alone": {"a.ped": PED.replace("F ", "").replace(" 0 0 0 -9", ""), "a.map": MAP},
    "tped": {"a.tped": "1 m1 0 1000 A A G A G G\n2 m2 0 2000 T T 0 0 C T\n", "a.tfam": FAM},
    "axiom": {"calls.txt": AXIOM},
    "axiom, own legend": {"calls.txt": "#%call-code-1=OTV_1:-4:1\n" + AXIOM.replace("\t-1", "\t-4")},
    "axiom, call codes": {"export.txt": SUITE.format("AA", "AB", "BB", "BB", "NoCall", "AB")},
    "axiom, bases": {"export.txt": SUITE.format("A/A", "A/G", "G/G", "T/T", "---", "C/T")},
    "onemap": {"a.raw": ONEMAP},
    "mapmaker": {"a.raw": MAPMAKER},
    "joinmap": {"a.loc": LOC, "a.map": "group 1\nm1 0.0\nm2 12.5 ; 2\n"},
}


@pytest.fixture
def read(upload):
    def read_set(files, reader=read_genotypes, **options):
        return reader([upload(name, content) for name, content in files.items()], ReadOptions(**options))

    return read_set


@pytest.fixture
def pgen(tmp_path):
    def write(append, **settings):
        with PgenWriter(bytes(tmp_path / "a.pgen"), 3, variant_ct=2, nonref_flags=False, **settings) as writer:
            append(writer)
        return {"a.pgen": (tmp_path / "a.pgen").read_bytes(), "a.pvar": PVAR, "a.psam": PSAM}

    return write


def phased(writer):
    writer.append_alleles_batch(np.array([[0, 0, 1, 0, 1, 1], [1, 1, -9, -9, 0, 1]], np.int32), all_phased=True)


@pytest.mark.parametrize("files", SETS.values(), ids=SETS)
def test_every_form_gives_the_same_calls(read, files):
    genotypes, _ = read(files)
    assert (genotypes.samples, genotypes.markers.names, genotypes.calls.tolist()) == (IDS, ["m1", "m2"], CALLS)


@pytest.mark.parametrize(
    ("name", "positions"), [("ped", [1000, 2000]), ("onemap", [1000, 2000]), ("joinmap", [0, 12.5])]
)
def test_places_are_kept(read, name, positions):
    assert read(SETS[name])[0].markers.positions.tolist() == positions


def test_a_pgen_keeps_its_alleles_and_phase(read, pgen):
    genotypes, _ = read(pgen(phased, hardcall_phase_present=True))
    assert (genotypes.samples, genotypes.markers.counted, genotypes.calls.tolist()) == (IDS, ["G", "T"], CALLS)
    assert genotypes.phases_of(np.arange(3), np.arange(2)).tolist() == [[0, 1, 0], [0, 0, -1]]


def test_a_pgen_keeps_dosages(read, pgen):
    dosages = np.array([[0.25, 1, 2], [2, -9, 1.5]], np.float32)
    files = pgen(lambda writer: writer.append_dosages_batch(dosages), dosage_present=True)
    assert read(files)[0].calls.tolist() == [[0.25, 2], [1, -1], [2, 1.5]]


def test_a_pgen_that_is_cut_or_of_another_set_is_refused(read, pgen):
    files = pgen(phased, hardcall_phase_present=True)
    with pytest.raises(DataError, match="damaged or incomplete"):
        read(files | {"a.pgen": files["a.pgen"][:-3]})
    with pytest.raises(DataError, match=r"holds 3 samples .* lists 4"):
        read(files | {"a.psam": PSAM + "P4\tNA\n"})


@pytest.mark.parametrize("content", [ONEMAP, MAPMAKER, QUA])
def test_traits_are_phenotypes(read, content):
    phenotypes, _ = read({"a": content}, read_phenotypes)
    assert (phenotypes.ids, phenotypes.values("rust")) == (IDS, [1.5, None, 3])


@pytest.mark.parametrize(
    "content",
    [
        "data type outcross\n2 4 0 0 0\nP1 P2\n*m1 D1.10 a ab\n*m2 D2.18 a o\n*m3 B3.7 b ab\n*m4 A.2 ba ac\n",
        "2 4\n*m1 D1.10 a,ab\n*m2 D2.18 a,o\n*m3 B3.7 b,ab\n*m4 A.2 ba,ac\n",
        "popt=CP\nnloc=4\nnind=2\nm1 <lmxll> {0-} ll lm\nm2 <nnxnp>\nnpnn\nm3 <abxab> bb ba\nm4 <abxcd> bc ad\n",
    ],
)
def test_an_outcross_counts_each_parents_gamete(read, content):
    genotypes, _ = read({"a": content})
    assert genotypes.markers.names == ["m1", "m2", "m3", "m4:b", "m4:d"]
    assert genotypes.calls.tolist() == [[0, 1, 2, 1, 0], [1, 0, 1, 0, 1]]


@pytest.mark.parametrize(
    ("header", "dosage"),
    [
        ("popt=F2 nloc=1 nind=2\n", 4 / 3),
        ("popt=DH nloc=1 nind=2\n", 2),
        ("popt=RI8 nloc=1 nind=2\n", 2),
        ("popt=BC1 nloc=1 nind=2\n", 1),
        ("data type ri self\n2 1 0\n*", 2),
    ],
)
def test_a_dominant_call_goes_by_the_kind_of_cross(read, header, dosage):
    assert read({"a": header + "m1 a c\n"})[0].calls[:, 0] == pytest.approx([0, dosage])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.ped": PED}, "lack the .map"),
        ({"a.ped": PED, "a.map": MAP + "3 m3 0 1\n"}, "row 1 has 10 fields.* 3 markers"),
        ({"a.ped": PED.replace("A", "152").replace("G", "158").translate({67: "1", 84: "2"}), "a.map": MAP}, "152"),
        ({"a": ONEMAP.replace("a ab b", "a ab")}, "row 4: 'm1' has 2 values"),
        ({"a": ONEMAP.replace("3 2 1 1 1", "3 2 1 1 2")}, "does not hold what its header states"),
        ({"a": "data type outcross\n2 1 0 0 0\nP1 P2\n*m1 D1.10 a b\n"}, "'b' is not a call of 'm1'"),
        ({"a": MAPMAKER.replace("3 2 3", "3 2 2")}, "more entries"),
        ({"a": LOC.replace("ah b", "ah")}, "'m1' has 7 values"),
        ({"a": LOC.replace("nloc = 2", "nloc = 3")}, "2 markers, and its header states 3"),
        ({"a": AXIOM.replace("m1\t0\t1\t2", "m1-A\t803.2\t91.7\t5.1")}, "an Axiom summary"),
        ({"a": AXIOM.replace("m1\t0\t1\t2", "m1\t0.00002\t0.1\t0")}, "Axiom confidences"),
        ({"a": AXIOM.replace("\t-1", "\t7")}, "'7' is not a call"),
    ],
)
def test_faults_are_named(read, files, message):
    with pytest.raises(DataError, match=message):
        read(files)


def test_calls_without_separators_are_held_to_the_memory_limit(read):
    content = "data type ri self\n4000 400 0\n" + "".join(f"*m{number} {'AB' * 2000}\n" for number in range(400))
    with Budget(1, 8e6, 1).in_force(), pytest.raises(DataError, match="ROYA_MAX_JOB_BYTES"):
        read({"a": content})


@pytest.mark.parametrize("files", [*SETS.values(), {"a.qua": QUA}], ids=[*SETS, "qua"])
def test_damage_gives_only_clear_errors(read, files):
    chance = random.Random(1)
    pieces = [
        "",
        "",
        " ",
        "\n",
        "\t",
        "*",
        "0",
        "-9",
        "99999999",
        "#",
        ";",
        "=",
        "<",
        '"',
        "é",
        "ab",
        "\0",
        "1e999",
        "²",
    ]
    for _ in range(30):
        name = chance.choice(list(files))
        text = files[name]
        for _ in range(chance.randint(1, 3)):
            start = max(0, len(text) - chance.randint(0, 170))
            text = text[:start] + chance.choice(pieces) + text[start + chance.choice([0, 1, 1, 5, 200]) :]
        for reader in read_genotypes, read_phenotypes:
            with suppress(DataError):
                read(files | {name: text}, reader)


def test_commands_send_the_rest_of_a_set(tmp_path):
    for name in ["a.v1.ped.gz", "a.v1.map", "b.pgen", "b.pvar.zst", "b.psam", "b.fam", "other.map"]:
        (tmp_path / name).touch()

    def sent(*names):
        return [path.name for path in with_companions([tmp_path / name for name in names])]

    assert sent("a.v1.ped.gz") == ["a.v1.ped.gz", "a.v1.map"]
    assert sent("a.v1.ped.gz", "other.map") == ["a.v1.ped.gz", "other.map"]
    assert sent("b.pgen") == ["b.pgen", "b.pvar.zst", "b.psam"]


def vcf(keys, *rows, info="."):
    header = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT P1 P2 P3\n"
    records = [f"1 {number} m{number} A G . . {info} {keys} {row}\n" for number, row in enumerate(rows, 1)]
    return "".join([header, *records]).replace(" ", "\t")


@pytest.mark.parametrize(
    ("content", "calls"),
    [
        (vcf("GT:DP", "0/0:10 0/0:0 0/0:."), [[0, -1, 0]]),
        (vcf("GT:AD", "0/0:9,0 0/0:0,0 0/0"), [[0, -1, 0]]),
        (vcf("GT:AD:DP", "0/0:0,0:4 0/0:0,0:. 0/0:.:0"), [[0, -1, -1]]),
        (vcf("GT:DP", "0/0/0/0:0 0/0/1/1:30 0/0/0/0:30"), [[-1, 2, 0]]),
        (vcf("GT:DP", "0/0:0 0/0:0 0/0:0"), [[-1, -1, -1]]),
        (vcf("GT:DP:DS", "0/0:0:0.1 1/1:0:1.9 0/0:0:."), [[0, 2, -1]]),
        (vcf("GT:DP", "0|0:0 0/1:5 0/0:0"), [[0, 1, -1]]),
        (vcf("GT:DP", "0/0:0 0/1:5 0/0:0", info="IMP"), [[0, 1, 0]]),
        (vcf("GT:DP", "0/0:0 1/1:0 0/0:0", "0/1:7 0/0:0 0/0:0"), [[0, 2, -1], [1, 0, -1]]),
        (vcf("GT:DP", "0/0:0 1/1:0 0/1:0"), [[0, 2, 1]]),
    ],
)
def test_a_reference_call_without_reads_is_missing_unless_imputed(genotypes, content, calls):
    assert genotypes(content)[0].calls.T.tolist() == calls


def test_repeated_ids_are_named(genotypes):
    content = vcf("GT", *["0/0 0/1 1/1"] * 3).replace("m1", ".").replace("m2", "snpX").replace("m3", "snpX")
    absent, repeated = genotypes(content)[1].warnings
    assert absent.endswith(": 1.")
    assert "'snpX'" in repeated
