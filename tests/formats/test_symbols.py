"""Calls in symbols: by case, as numbered alleles, and in the codes of an F2 or an outcross."""

import random

import numpy as np
import pytest

from app.formats import decode_calls
from app.formats.decoding.symbol_codings import coding_to_reuse
from models.base.errors import DataError
from models.genotypes.alignment import AlleleSettings, align


def table(*markers):
    """A sample a row, from each marker's calls."""
    rows = zip(*(marker.split() for marker in markers), strict=True)
    header = ",".join(["id", *(f"M{number}" for number in range(len(markers)))])
    return "\n".join([header, *(",".join([f"P{number}", *row]) for number, row in enumerate(rows))]) + "\n"


READINGS = [
    (["AA Aa aa aA", "aa - AA NN"], "AA/Aa/aa", [[0, 1, 2, 1], [2, -1, 0, -1]]),
    (["R/R R/r r/r", "NN Nn nn", "GG Gg gg"], "AA/Aa/aa", [[0, 1, 2]] * 3),
    (["AA aa", "bb BB"], "AA/Aa/aa", [[0, 2], [2, 0]]),
    (["AAAA AAaa Aaaa"], "AA/Aa/aa", [[0, 2, 3]]),
    (["Aa", "aa", "AA"], "AA/Aa/aa", [[1], [2], [0]]),
    (["AA", "bb", "EE"], "AA/Aa/aa", [[0], [2], [0]]),
    (["ag AG aa GG", "AA aa AA aa"], "letters", [[1, 1, 0, 2], [2, 2, 2, 2]]),
    (["Aa Ag Gg", "Cc Cc Cc"], "letters", [[0, 1, 2], [2, 2, 2]]),
    (["aa AA", "gg GG"], "letters", [[2, 2], [2, 2]]),
    (["0/0 0/1 1|1 ./. 1|0 0/. NA"], "GT", [[0, 1, 2, -1, 1, -1, -1]]),
    (["0/0/0/1 1/1/1/1 ./././."], "GT", [[1, 4, -1]]),
    (["0/0", "0/0"], "GT", [[0], [0]]),
    (["0/1 1/1", "0/2 0/0"], "GT", [[1, 2]]),
    (["A H B", "A C C", "b d -"], "A/H/B", [[0, 1, 2], [0, 4 / 3, 4 / 3], [2, 2 / 3, -1]]),
    (["A C", "B D"], "A/H/B", [[0, 4 / 3], [2, 2 / 3]]),
    (["A C", "C A"], "letters", [[0, 2], [2, 0]]),
    (["A C", "G T"], "letters", [[0, 2], [0, 2]]),
    (["ll lm --", "nn np nn", "hh hk kk"], "lm/ll", [[0, 1, -1], [0, 1, 0], [0, 1, 2]]),
    (["ll", "nn", "kk"], "lm/ll", [[0], [0], [2]]),
    (["ee ef eg fg", "ac ad bc bd"], "lm/ll", [[0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 0, 1]]),
]


@pytest.mark.parametrize(("markers", "coding", "dosages"), READINGS)
def test_the_calls_tell_their_symbols(genotypes, markers, coding, dosages):
    read, understood = genotypes(table(*markers))
    assert understood.coding == coding
    np.testing.assert_allclose(read.calls.T, dosages, rtol=1e-6)


@pytest.mark.parametrize(
    ("markers", "message"),
    [
        (["AA Aa aa", "AA Aa Ab"], "sample 'P2', marker 'M1': 'Ab' is not a call.*1 of 6"),
        (["AA Aa aa", "AA AG GG"], "'AG' is not a call"),
        (["AA Aa aa", "BB Bb cc"], "'cc' cannot be a call of the marker"),
        (["nn np lm np", "ll lm ll lm"], "'lm' cannot be a call of the marker"),
        (["1/1 1/2 2/2 0/0"], "'1/2' is not a call"),
        (["0/1 1/1 0"], "'0' is not a call"),
        (["A H B", "A C Q"], "'Q' is not a call"),
    ],
)
def test_a_stray_symbol_is_refused(genotypes, markers, message):
    with pytest.raises(DataError, match=message):
        genotypes(table(*markers))


def test_numbered_alleles_count_alt(genotypes):
    read, _ = genotypes("CHROM\tPOS\tREF\tALT\ta\tb\n1\t500\tG\tA\t0/1\t1/1\n")
    assert (read.markers.counted, read.calls.tolist()) == (["A"], [[1], [2]])


def test_joinmaps_own_columns_are_no_plants(genotypes):
    read, _ = genotypes("Locus,Segregation,Phase,a,b\nm1,<lmxll>,{0-},lm,ll\nm2,<hkxhk>,,kk,hk\n")
    assert (read.samples, read.calls.tolist()) == (["a", "b"], [[1, 2], [0, 1]])


def test_a_cross_gives_expected_dosages_when_asked(genotypes):
    read, _ = genotypes("id,m1,m2\n,1,1\na,A,H\nb,B,C\n", coding="A/H/B")
    np.testing.assert_allclose(read.calls, [[0, 1], [2, 4 / 3]], rtol=1e-6)


@pytest.mark.parametrize(
    ("training", "seedling", "dosages"),
    [
        (["AA Aa aa", "AA Aa aa"], ["aa", "aa"], [2, 2]),
        (["AA Aa aa", "AA Aa aa"], ["AA", "AA"], [0, 0]),
        (["CC Cc cc", "GG Gg gg"], ["cc", "GG"], [2, 0]),
        (["HH Hh hh", "LL Ll ll"], ["hh", "LL"], [2, 0]),
        (["A H B", "A C C"], ["A", "C"], [0, 4 / 3]),
        (["nn np", "np nn"], ["nn", "nn"], [0, 0]),
    ],
)
def test_one_seedling_is_coded_as_the_training_was(genotypes, training, seedling, dosages):
    earlier = genotypes(table(*training))[0]
    text = table(*seedling).replace("P0", "new")
    later, _ = genotypes(text, coding=coding_to_reuse(earlier, *genotypes(text)))
    from_file = align(earlier, later, AlleleSettings()).matching.calls(later, np.arange(1))
    from_json = decode_calls(["new"], earlier.markers, [seedling], 2, None)[0].calls
    np.testing.assert_allclose([from_file[0], from_json[0]], [dosages] * 2, rtol=1e-6)


def test_damage_gives_only_clear_errors(genotypes):
    pieces = [*'AaBCDHhkl0129/|.-,\n" \N{LATIN SMALL LETTER SHARP S}', "", "nn", "9.5", "inf", "nan", "1e99"]
    seeds = [table(*markers) for markers, _, _ in READINGS]
    seeds.append("id,yield,rep,M1,M2,M3\na,9.5,1,0,1,2\na,8.1,2,0,1,2\nb,7.2,1,2,2,0\n")
    chance = random.Random(1)
    for _ in range(600):
        text = chance.choice(seeds)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.randint(0, 2) :]
        coding = chance.choice([None] * 6 + ["A/H/B", "lm/ll", "AA/Aa/aa", "GT", "1/2/3"])
        try:
            read, _ = genotypes(text, coding=coding, ploidy=chance.choice([None] * 6 + [1, 4]))
        except DataError:
            continue
        assert read.calls.shape == (len(read.samples), len(read.markers))
        assert ((read.calls == -1) | ((read.calls >= 0) & (read.calls <= read.ploidy))).all()
