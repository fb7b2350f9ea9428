"""Finding a gene on the page, and training with it."""

from playwright.sync_api import expect

from tests.support.genes import CALLS, GENE, SCORES
from tests.support.plants import mapped
from tests.web.test_page import press, sees, sign_in


def test_a_peak_is_found_and_trained_with(page, site):
    datasets = site.api.datasets(mapped(CALLS, 2.5), SCORES)
    sign_in(page)
    page.get_by_role("navigation").get_by_text("Genes").click()
    for kind, id in datasets.items():
        page.get_by_label(kind.title(), exact=True).select_option(id)
    page.get_by_label("rust", exact=True).check()
    page.get_by_label("Lower is better").check()
    press(page, "Scan")
    expect(page.get_by_role("region", name="Peaks")).to_contain_text(GENE)
    expect(page.get_by_role("img", name="Manhattan plot")).to_be_visible()
    rows = page.get_by_role("region", name="Markers").locator("tbody tr")
    expect(rows.first).to_contain_text(GENE)
    page.get_by_label("Search").fill("m003")
    expect(rows).to_have_count(1)

    press(page, "Train with these peaks")
    sees(page, "Predicting rust")
    [model] = site.api.items("/v1/models", limit=1)
    assert model["provenance"]["known_markers"] == [GENE]
