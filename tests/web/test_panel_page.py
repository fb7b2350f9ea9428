"""A panel is chosen on the page, and its list is saved for a lab."""

import pandas as pd
from playwright.sync_api import expect

from tests.support.plants import GENOTYPES, PHENOTYPES, mapped
from tests.web.test_page import press, saved, sees, sign_in


def test_a_panel_is_chosen_and_exported(page, site, tmp_path):
    api = site.api
    model = api.train(api.datasets(mapped(GENOTYPES, 2.5), PHENOTYPES))["model_id"]
    sign_in(page)
    page.goto(f"/#/models/{model}")
    page.get_by_role("link", name="Choose a marker panel").click()
    page.get_by_label("How many markers").fill("40")
    page.get_by_label("Must be in").fill(GENOTYPES.columns[0])
    press(page, "Choose markers")
    sees(page, "A panel of 40 markers")
    chart = page.get_by_alt_text("How many markers are enough")
    expect(chart).not_to_have_js_property("naturalWidth", 0)
    markers = pd.read_csv(saved(page, "Export CSV", tmp_path / "lab.csv")).marker
    assert (len(markers), markers[0]) == (40, GENOTYPES.columns[0])
