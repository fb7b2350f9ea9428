"""One map gives one plan in whichever unit it is written, and a plan asks for a unit that it depends on."""

import numpy as np
import pandas as pd
import pytest

from tests.service.crosses.test_crosses import plan, planning
from tests.support.api import failure, problem
from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS, plink

PARENTS = SEEDLINGS[:6]
CHROMOSOMES, STEPS = np.divmod(np.arange(200), 40)
CM = 0.5 + 2.5 * STEPS


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def model(api):
    """It does not impute, so it is the same model with a map and without."""
    return api.train(api.datasets(GENOTYPES, PHENOTYPES), imputation="mean")["model_id"]


def files(columns, plants=PARENTS):
    table = pd.DataFrame({"marker": plants.columns, "chrom": CHROMOSOMES + 1, **columns})
    return {"table.csv": plants.to_csv(index_label="id"), "map.csv": table.to_csv(index=False)}


@pytest.fixture(scope="module")
def is_right(api, model):
    expected = plan(api, model, candidates=api.dataset("genotypes", files({"cM": CM})))[1].variance

    def check(dataset, model=model, **request):
        _, table = plan(api, model, candidates=dataset, trust_coding=True, **request)
        return np.allclose(table.variance, expected, rtol=1e-4)

    return check


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"Morgans": CM / 100}, {}),
        ({"Position (M)": CM / 100}, {}),
        ({"pos": CM / 100}, {"map_unit": "M"}),
        ({"kb": CM * 1000}, {}),
        ({"Position (Mb)": CM}, {}),
        ({"pos": CM * 1000, "unit": "kb"}, {}),
        ({"pos": CM * 1e6}, {}),
        ({"pos": CM}, {}),
        ({"bp": CM * 1e5, "cM": np.where(STEPS == 7, np.nan, CM)}, {}),
        ({"bp": CM * 1e5, "cM": CM}, {"map_unit": "cM"}),
    ],
)
def test_a_stated_or_evident_unit_is_honoured(api, is_right, columns, options):
    assert is_right(api.dataset("genotypes", files(columns), **options))


@pytest.mark.parametrize(
    ("title", "scale", "unit", "likely"),
    [
        ("pos", 0.01, "M", "M (Morgans) or cM"),
        ("genetic position", 0.01, "M", "Morgans"),
        ("pos", 1000, "kb", "kb or bp"),
    ],
)
def test_a_plan_asks_for_a_unit_that_it_depends_on(api, model, is_right, title, scale, unit, likely):
    dataset = api.dataset("genotypes", files({title: CM * scale}))
    refusal = failure(planning(api, model, candidates=dataset))
    assert likely in refusal and "`map_unit`" in refusal
    assert is_right(dataset, map_unit=unit)


def test_a_models_own_map_is_asked_about_too(api, is_right):
    model = api.train(api.datasets(files({"pos": CM / 100}, GENOTYPES), PHENOTYPES), imputation="mean")["model_id"]
    dataset = api.dataset("genotypes", PARENTS)
    assert "Morgans" in failure(planning(api, model, candidates=dataset))
    assert is_right(dataset, model, map_unit="M")


@pytest.mark.parametrize(
    ("scale", "unit", "query"), [(0.01, "M", {"qtl": "2:20.5"}), (1000, "kb", {"qtl": "2:20.5e6", "window_bp": 1e7})]
)
def test_so_is_the_map_that_qtl_lie_on(api, scale, unit, query):
    model = api.train(api.datasets(files({"pos": CM * scale}, GENOTYPES), PHENOTYPES), imputation="mean")["model_id"]
    path = f"/v1/models/{model}/effects"
    assert "`map_unit`" in problem(api.get(path, params=query), 422)
    assert sum(row["near_qtl"] for row in api.items(path, **query, map_unit=unit)) == 9


def test_a_plan_cannot_contradict_a_stated_unit(api, model):
    dataset = api.dataset("genotypes", files({"cM": CM}))
    assert "is in cM" in failure(planning(api, model, candidates=dataset, map_unit="kb"))


@pytest.mark.parametrize(
    ("genetic", "physical", "options", "asked"),
    [
        (CM, CM * 1e5, {}, {}),
        (CM / 100, CM * 1e5, {"map_unit": "M"}, {}),
        (CM / 100, 0 * CM, {}, {"map_unit": "M"}),
        (0 * CM, CM * 1e4, {}, {"cm_per_mb": 100}),
    ],
)
def test_a_bim_has_a_genetic_map_and_base_pairs(api, is_right, genetic, physical, options, asked):
    rows = zip(CHROMOSOMES + 1, PARENTS.columns, genetic, physical, strict=True)
    bim = "".join(f"{chromosome} {name} {at:g} {bp:.0f} A G\n" for chromosome, name, at, bp in rows)
    assert is_right(api.dataset("genotypes", plink(PARENTS) | {"plants.bim": bim}, **options), **asked)
