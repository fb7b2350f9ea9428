"""Cross plans, against the predictions that they rest on."""

import numpy as np
import pandas as pd
import pytest

from app.formats import read_genotypes
from app.formats.genotypes import vcf_calls
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from tests.support.api import RUST, failure, problem, result
from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS


@pytest.fixture(scope="module")
def goals(api):
    """Rust, and the same in other units and upside down."""
    datasets = api.datasets(GENOTYPES, PHENOTYPES.assign(health=-1000.0 * PHENOTYPES.rust))
    traits = RUST | {"resistant_at": 3}, {"column": "health", "better": "higher"}
    return [api.train(datasets, trait=trait)["model_id"] for trait in traits]


def planning(api, *traits, candidates=SEEDLINGS, **request):
    traits = [{"model": trait} if isinstance(trait, str) else trait for trait in traits]
    genotypes = candidates if isinstance(candidates, str) else api.dataset("genotypes", candidates)
    return api.job("/v1/cross-plans", json={"genotypes": genotypes, "traits": traits, **request})


def plan(api, *traits, **request):
    found = result(planning(api, *traits, **request))
    return found, pd.DataFrame(api.items(f"/v1/cross-plans/{found['plan_id']}/crosses"))


def test_every_pair_is_judged_in_the_better_direction(api, goals):
    scored = pd.DataFrame(api.score(goals[0], SEEDLINGS)["predictions"]).set_index("id")
    (found, rust), (_, health), (_, both) = plan(api, goals[0]), plan(api, goals[1]), plan(api, *goals)
    middle = (scored.value[rust.parent_1].to_numpy() + scored.value[rust.parent_2].to_numpy()) / 2
    assert len(rust) == 780 and rust.usefulness.is_monotonic_decreasing
    np.testing.assert_allclose(rust.value, middle, atol=1e-5)
    np.testing.assert_allclose(rust.usefulness, rust["mean"] + 1.755 * rust.variance**0.5, atol=1e-3)
    np.testing.assert_allclose(health.usefulness, rust.usefulness, atol=1e-3)
    assert health.sd.mean() == pytest.approx(1000 * rust.sd.mean(), rel=1e-3)
    assert both.variance_predicted.mean() == pytest.approx(4 * rust.variance_predicted.mean(), rel=1e-3)
    assert (rust.variance > rust.variance_predicted).all() and rust["mean"].corr(rust.value) < -0.999
    assert rust.share_resistant.mean() == pytest.approx(scored.probability_resistant.mean(), abs=0.05)
    chosen = rust[rust.decision == "planned"]
    assert found["crosses"] == chosen.to_dict("records") and len(chosen) == 10 and max(found["uses"].values()) <= 8
    assert found["gains"][0]["expected_gain"] == pytest.approx(scored.value.mean() - chosen.value.mean(), abs=1e-5)
    assert found["approximate"] and not found["phased"] and found["progeny"] == "f1"
    assert "seem dominant" in str(found["warnings"])


def test_parents_and_limits(api, goals):
    genotypes = api.dataset("genotypes", SEEDLINGS)
    request = {"genotypes": genotypes, "traits": [{"model": goals[0]}], "purpose": "parents"}
    selection = result(api.job("/v1/selections", json=request))["selection_id"]
    found, table = plan(api, goals[0], candidates=genotypes, selection=selection, max_per_parent=2)
    assert len(table) == 6 and list(found["uses"].values()) == [2] * 4 and "Only 4 of the 10" in str(found["warnings"])
    _, table = plan(api, goals[0], max_inbreeding=0, judged_by="markers")
    assert ((table.inbreeding > 0) == (table.decision == "too_related")).all()
    np.testing.assert_allclose(table.usefulness, table["mean"] + 1.755 * table.variance_predicted**0.5, atol=1e-3)
    assert plan(api, {"model": goals[0], "cull_at": 3.4})[1].value.max() <= 3.4
    assert "the least is" in failure(planning(api, goals[0], max_inbreeding=-1))
    assert "'nobody'" in failure(planning(api, goals[0], parents=["P200", "nobody"]))
    blurred = SEEDLINGS.copy()
    blurred.iloc[0, 10:] = np.nan
    assert "cannot be scored" in failure(planning(api, goals[0], candidates=blurred, parents=["P200", "P201"]))
    assert plan(api, goals[0], candidates=blurred)[0]["parents"] == 39
    tetraploids = api.dataset("genotypes", 2 * SEEDLINGS, ploidy=4)
    assert "only for diploids" in failure(planning(api, goals[0], candidates=tetraploids))


def test_inbred_parents_give_lines(api, goals):
    inbreds = SEEDLINGS.replace(1, 2)
    found, lines = plan(api, goals[0], candidates=inbreds, trust_coding=True)
    assert found["progeny"] == "lines" and "doubled haploids" in found["warnings"][0] and lines.variance.min() > 0
    assert plan(api, goals[0], candidates=inbreds, trust_coding=True, progeny="f1")[1].variance.max() == 0


def test_a_plan_is_listed_exported_and_deleted(api, goals):
    found, _ = plan(api, goals[0], candidates=SEEDLINGS.rename(index={"P200": "=1+1"}), parents=["=1+1", "P201"])
    path = f"/v1/cross-plans/{found['plan_id']}"
    assert api.json(path)["crosses"] == found["crosses"] and api.csv("/v1/cross-plans")
    [row] = api.csv(f"{path}/crosses")
    assert "'=1+1" in row.values() and "approximate" in row["warnings"] == " ".join(found["warnings"])
    assert api.json(f"{path}/crosses")["warnings"] == found["warnings"]
    assert api.delete(path).status_code == 204 and problem(api.get(path), 404)


def vcf(haplotypes, mark="|", keys="GT", flipped=False):
    """Of [plant, haplotype, marker], 100 kb apart on one chromosome."""
    lines = ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(f"p{row}" for row in range(len(haplotypes)))]
    for marker, calls in enumerate(np.moveaxis(haplotypes, 2, 0)):
        flip = flipped and marker % 2
        cells = " ".join(f"{one}{mark}{two}" + ":7" * keys.count(":") for one, two in calls ^ flip)
        lines.append(f"1 {100_000 * (marker + 1)} m{marker} {'G A' if flip else 'A G'} . . . {keys} {cells}")
    return {"plants.vcf": "\n".join([*lines, ""]).replace(" ", "\t")}


def test_only_whole_phased_heterozygotes_have_a_phase(tmp_path, monkeypatch):
    monkeypatch.setattr(vcf_calls, "BLOCK_CALLS", 100)
    meanings = {"1|0": 1, "0|1": -1, "1|1": 0, "0/1": 0, "1/0": 0, ".|1": 0, "1|.": 0, ".": 0, "1": 0}
    cells = np.random.default_rng(0).choice(list(meanings), (40, 11))
    cells[9:20] = "0/1"
    lines = ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join("abcdefghijk")]
    lines += [f"1 {row + 1} m{row} A G . . . GT " + " ".join(calls) for row, calls in enumerate(cells)]
    (path := tmp_path / "plants.vcf").write_text("\n".join([*lines, ""]).replace(" ", "\t"))
    genotypes, _ = read_genotypes([Upload(path.name, path)], ReadOptions())
    np.testing.assert_array_equal(genotypes.phases_of(np.arange(11), np.arange(40)), np.vectorize(meanings.get)(cells))


def test_phase_comes_from_a_vcf_whichever_allele_it_counts(api):
    haplotypes = np.random.default_rng(0).integers(2, size=(61, 2, 20))
    haplotypes[:4] = [[[1] * 20, [0] * 20]] * 2 + [[[1, 0] * 10, [0, 1] * 10]] * 2  # in coupling, and in repulsion
    scores = pd.DataFrame({"rust": haplotypes.sum(axis=(1, 2)) + np.arange(61) % 2}).rename(index="p{}".format)
    model = api.train(api.datasets(vcf(haplotypes), scores))["model_id"]

    def variances(**options):
        genotypes = api.dataset("genotypes", vcf(haplotypes, **options))
        found, table = plan(api, model, candidates=genotypes, parents=["p0", "p1", "p2", "p3"], units="trait")
        return found["phased"], table.groupby(["parent_1", "parent_2"]).variance_predicted.first().to_numpy()

    phased, exact = variances()
    assert phased and exact[0] == pytest.approx(200, rel=0.15) and exact[-1] < 2
    phased, flipped = variances(keys="GT:DP", flipped=True)
    assert phased and flipped == pytest.approx(exact, rel=1e-3)
    assert not variances(mark="/")[0] and not variances(keys="GT:PS")[0]


def test_a_threshold_models_liabilities_come_back_to_the_scores(api, datasets, goals):
    trait = RUST | {"type": "ordinal", "resistant_at": 3}
    model = api.train(datasets, trait=trait, methods=[{"name": "blasso", "iterations": 600}])["model_id"]
    assert "score_probabilities" in str(api.score(model, SEEDLINGS[:1]))
    (_, threshold), (_, linear) = plan(api, model), plan(api, goals[0])
    for column in "value", "sd", "share_resistant":
        assert threshold[column].mean() == pytest.approx(linear[column].mean(), rel=0.2), column
    assert threshold.variance.mean() ** 0.5 == pytest.approx(linear.variance.mean() ** 0.5, rel=0.2)
