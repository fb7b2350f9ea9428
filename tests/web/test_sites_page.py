"""From plot records at several sites to a selection for two of them, on the page."""

import pandas as pd
from playwright.sync_api import expect

from app.cli.example import write_example
from tests.web.test_page import press, saved, sees, sign_in

CHARTS = ["Which environments rank plants alike", "Which plants win where", "Which plants are good and stable"]


def start_training(page, site, folder, scores, trait):
    """Fill in the form as far as a lower trait and GBLUP."""
    write_example(folder)
    tables = (pd.read_csv(folder / f"simulated_{name}.csv", index_col="id") for name in ("genotypes", scores))
    datasets = site.api.datasets(*tables)
    sign_in(page)
    page.goto("/#/train?genotypes={genotypes}&phenotypes={phenotypes}".format(**datasets))
    page.get_by_role("checkbox", name=trait, exact=True).check()
    page.get_by_label("Lower is better").check()
    page.locator("[data-field=auto] > label input").uncheck()
    page.locator("[data-field=gblup] > label input").check()


def is_drawn(page, title):
    chart = page.get_by_alt_text(title)
    chart.scroll_into_view_if_needed()
    expect(chart).not_to_have_js_property("naturalWidth", 0)


def test_plot_records_become_a_selection_for_two_sites(page, site, tmp_path):
    start_training(page, site, tmp_path, "sites", "rust")
    page.get_by_text("Families and trial design").click()
    page.locator("[data-field=design] > label input").check()
    page.get_by_label("Fixed", exact=True).fill("site:year")
    page.get_by_label("What will you predict?").select_option("forward")
    page.get_by_label("Column of years").select_option("year")
    press(page, "Train")
    press(page, "Train again, by site")
    sees(page, "Modelling the environments")
    sees(page, "for each year from the years before it")
    expect(page.get_by_role("region", name="Environments")).to_contain_text("Hillside")
    for title in CHARTS:
        is_drawn(page, title)

    press(page, "Its plants")
    plants = pd.read_csv(saved(page, "Export CSV", tmp_path / "plants.csv"), index_col="id")
    press(page, "Select among them")
    page.get_by_label("Lowland", exact=True).check()
    page.get_by_label("Valley", exact=True).check()
    page.get_by_label("Weight of Lowland").fill("3")
    page.get_by_label("How many").fill("5")
    press(page, "Select")
    sees(page, "in Lowland (75%) and Valley (25%)")
    ranking = pd.read_csv(saved(page, "Export CSV", tmp_path / "ranking.csv"))
    aim = 3 * plants["value in Lowland"] + plants["value in Valley"]
    assert list(ranking.id[:5]) == list(aim.nsmallest(5).index)

    press(page, "Plan crosses")
    expect(page.get_by_label("Weight of Valley")).to_have_value("0.25")


def test_traits_are_fitted_together_and_selected_by_desired_gains(page, site, tmp_path):
    start_training(page, site, tmp_path, "traits", "lesions")
    page.get_by_text("Fit other traits with it").click()
    press(page, "+ Add a trait")
    page.get_by_label("Other trait").select_option("leaf_fall")
    page.get_by_label("Its direction").select_option("lower")
    page.get_by_label("Candidates will be scored for it").check()
    press(page, "Train")
    sees(page, "Predicting lesions and leaf_fall")
    expect(page.get_by_role("region", name="Traits")).to_contain_text("With cheap scores")

    press(page, "Select seedlings")
    page.get_by_label("Genotypes", exact=True).select_option(index=1)
    page.get_by_label("Or desired gain").first.fill("2")
    page.get_by_label("Or desired gain").last.fill("1")
    press(page, "Select")
    sees(page, "lesions: lower is better, desired gain 2")
    press(page, "Plan crosses")
    expect(page.get_by_label("Or desired gain").first).to_have_value("2")
    expect(page.get_by_label("Weight", exact=True).first).to_have_value("")
