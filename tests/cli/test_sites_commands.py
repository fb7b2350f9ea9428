"""From plot records at several sites to a selection for two of them, by the command line."""

import pandas as pd
import pytest

from app.cli.example import SITES, write_example

TRAIN = "train simulated_genotypes.csv simulated_sites.csv --trait rust --better lower --method gblup --folds 3"


@pytest.fixture(autouse=True)
def example(tmp_path):
    write_example(tmp_path)


def printed(done):
    assert done.exit_code == 0, done.output
    return done.output


def test_plot_records_become_a_selection_for_two_sites(roya, tmp_path):
    assert "--environment-column site" in printed(roya(f"{TRAIN} --fixed site:year"))
    assert "without --environment-column" in roya("plants --model latest --environment Valley").output

    training = printed(roya(f"{TRAIN} --fixed site:year --environment-column site"))
    for expected in ("New plants", "gblup (pooled)", "Genetic correlations", "pooling", "rank plants differently"):
        assert expected in training

    ranking = printed(roya("predict simulated_seedlings.csv --model latest --environment Valley --top 1 -o all.csv"))
    seedlings = pd.read_csv(tmp_path / "all.csv", index_col="id")
    assert seedlings["value in Valley"].is_monotonic_increasing
    assert seedlings.index[0] in ranking
    by_site = seedlings[[f"value in {site}" for site in SITES]]
    assert by_site.mean(axis=1).to_numpy() == pytest.approx(seedlings.value, abs=1e-3)

    listed = printed(roya("plants --model latest --environment Highland --top 1 -o plants.csv"))
    plants = pd.read_csv(tmp_path / "plants.csv")
    assert plants["value in Highland"].is_monotonic_increasing
    assert "1 of 245" in listed
    assert plants.id[0] in listed

    select = "select simulated_seedlings.csv --model latest --count 5 --environment Lowland=3"
    assert "Lowland (75%), Valley (25%)" in printed(roya(f"{select} --environment Valley -o selected.csv"))
    aim = 3 * seedlings["value in Lowland"] + seedlings["value in Valley"]
    assert list(pd.read_csv(tmp_path / "selected.csv").id[:5]) == list(aim.nsmallest(5).index)
    refusal = roya(f"{select} --environment valley").output
    assert "--environment" in refusal
    assert "'Valley'" in refusal


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--trait yield --better higher", "--also-trait"),
        ("--also-trait yield", "yield:better=higher"),
        ("--also-trait yield:better=higher,resistant_at=99", "resistant_at= in --also-trait"),
    ],
)
def test_a_refusal_says_how_to_give_a_second_trait(roya, options, remedy):
    done = roya(f"train simulated_genotypes.csv simulated_traits.csv --trait lesions --better lower {options}")
    assert done.exit_code != 0
    assert remedy in done.output
