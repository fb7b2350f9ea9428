"""One population, written in every format that carries alleles."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.genotypes.genotypes import Genotypes, Markers
from tests.support.api import problem
from tests.support.lab_files import WRITERS as REPORTS
from tests.support.plants import plink

PLANTS, MARKERS = 60, 40


def letters(genotypes, join="/"):
    markers = genotypes.markers
    spellings = [
        [join.join(call) for call in (b + b, a + b, a + a)] + [None]
        for a, b in zip(markers.counted, markers.other, strict=True)
    ]
    cells = [[spellings[column][call] for column, call in enumerate(row)] for row in genotypes.calls.tolist()]
    return pd.DataFrame(cells, genotypes.samples, markers.names)


def vcf(genotypes, named=True):
    markers, header = genotypes.markers, ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    sites = zip(markers.chromosomes, markers.positions, markers.names, markers.other, markers.counted, strict=True)
    rows = [
        [
            f"chr{chromosome}",
            f"{at:.0f}",
            name if named else ".",
            ref,
            alt,
            ".",
            ".",
            ".",
            "GT",
            *np.array(["0/0", "0|1", "1/1", "./."])[calls],
        ]
        for (chromosome, at, name, ref, alt), calls in zip(sites, genotypes.calls.T, strict=True)
    ]
    return {"plants.vcf": "".join("\t".join(row) + "\n" for row in [header + genotypes.samples, *rows])}


def dosages(genotypes):
    return pd.DataFrame(
        np.where(genotypes.calls < 0, np.nan, genotypes.calls), genotypes.samples, genotypes.markers.names
    )


WRITERS = REPORTS | {
    "vcf": vcf,
    "plink": lambda genotypes: plink(dosages(genotypes), genotypes.markers.counted, genotypes.markers.other),
    "letters": letters,
    "letters by marker": lambda genotypes: letters(genotypes, "").T.to_csv(index_label="marker", sep=";"),
    "dosages and a map": lambda genotypes: {
        "table.csv": dosages(genotypes).to_csv(index_label="id"),
        "map.csv": pd.DataFrame(
            {
                "marker": (m := genotypes.markers).names,
                "chrom": m.chromosomes,
                "pos": m.positions,
                "ref": m.other,
                "alt": m.counted,
            }
        ).to_csv(index=False),
    },
}
WITHOUT_A_MAP = {"kasp", "plink", "plink_raw", "letters", "letters by marker"}


def population(seed):
    random = np.random.default_rng(seed)
    counted, other = np.array([random.permutation(list("ACGT"))[:2] for _ in range(MARKERS)]).T.tolist()
    names, chromosomes = (
        [f"snp{column}" for column in range(MARKERS)],
        [str(column % 3 + 1) for column in range(MARKERS)],
    )
    calls = random.binomial(2, random.uniform(0.15, 0.85, MARKERS), (PLANTS, MARKERS)).astype(np.int8)
    scores = calls @ random.standard_normal(MARKERS) + random.standard_normal(PLANTS)
    calls[random.random(calls.shape) < 0.05] = -1
    ids, markers = (
        [f"P{row:02}" for row in range(PLANTS)],
        Markers(names, counted, other, chromosomes, np.arange(1.0, MARKERS + 1) * 50_000),
    )
    return Genotypes(ids, markers, calls, 2), pd.DataFrame({"rust": scores}, ids)


def rewritten(genotypes, seed, count):
    """Some plants, with the markers shuffled and half of them counting the other allele."""
    random = np.random.default_rng(seed)
    order, swap = random.permutation(MARKERS), random.random(MARKERS) < 0.5
    markers, calls = genotypes.markers.take(order), genotypes.calls[:count, order]
    counted, other = np.where(swap, [markers.other, markers.counted], [markers.counted, markers.other]).tolist()
    calls = np.where(swap & (calls >= 0), 2 - calls, calls)
    return Genotypes(genotypes.samples[:count], replace(markers, counted=counted, other=other), calls, 2)


def values(reply):
    return {row["id"]: row["value"] for row in reply["predictions"]}


@settings(max_examples=2, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([1, 3, PLANTS]))
@pytest.mark.parametrize("trained_on", WRITERS)
def test_every_format_trains_and_predicts_alike(embedded, trained_on, seed, count):
    api, (genotypes, scores) = embedded.api, population(seed)
    imputation = "mean" if trained_on in WITHOUT_A_MAP else "auto"  # a map changes what is imputed
    reference, model = (
        api.train(api.datasets(write(genotypes), scores), validation=None, imputation=imputation)["model_id"]
        for write in (vcf, WRITERS[trained_on])
    )
    batch = rewritten(genotypes, seed, count)
    expected = values(api.score_file(reference, vcf(batch)))
    for name, write in WRITERS.items():
        assert values(api.score_file(model, write(batch))) == pytest.approx(expected, abs=1e-4), name
    assert values(api.score(model, letters(batch))) == pytest.approx(expected, abs=1e-4)


@pytest.fixture(scope="module")
def model(embedded):
    genotypes, scores = population(0)
    return embedded.api.train(embedded.api.datasets(vcf(genotypes), scores))["model_id"]


def test_unnamed_markers_match_by_position(embedded, model):
    batch = rewritten(population(0)[0], 1, 5)
    named, unnamed = (embedded.api.score_file(model, vcf(batch, named)) for named in (True, False))
    assert unnamed["predictions"] == named["predictions"] and unnamed["markers"]["by_position"] == MARKERS


def test_the_other_strand_is_read_only_as_far_as_it_is_declared(embedded, model):
    api, batch, turn = embedded.api, rewritten(population(0)[0], 1, 5), str.maketrans("ACGT", "TGCA")
    counted, other = (
        [allele.translate(turn) for allele in side] for side in (batch.markers.counted, batch.markers.other)
    )
    turned, expected = (
        replace(batch, markers=replace(batch.markers, counted=counted, other=other)),
        api.score_file(model, vcf(batch)),
    )
    ambiguous = sum(one == two.translate(turn) for one, two in zip(counted, other, strict=True))
    declared = api.score_file(model, vcf(turned))
    assert (declared["markers"]["ambiguous"], declared["markers"]["complemented"]) == (ambiguous, MARKERS - ambiguous)
    assert "`strand`" in problem(api.scoring(model, letters(turned)), 422)
    for reply in (
        api.score_file(model, vcf(turned), strand="opposite"),
        api.score_file(model, letters(turned), strand="opposite"),
        api.score(model, letters(turned), strand="opposite"),
    ):
        assert reply["predictions"] == expected["predictions"]
    mixed = pd.concat([letters(turned).iloc[:, :6], letters(batch).iloc[:, 6:]], axis=1)
    assert (
        api.score(model, mixed)["markers"]["ambiguous"]
        == api.score_file(model, mixed)["markers"]["ambiguous"]
        == ambiguous
    )
