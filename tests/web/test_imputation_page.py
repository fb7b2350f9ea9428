"""Filling a panel from a reference, on the page."""

import re

from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS
from tests.web.test_page import press, sees, sign_in


def test_a_panel_is_filled_and_its_failed_sample_named(page, site):
    panel = SEEDLINGS.iloc[:, ::2].copy()
    panel.iloc[0, 1:] = None
    reference = site.api.dataset("genotypes", GENOTYPES, name="Dense")
    genotypes = site.api.dataset("genotypes", panel, name="Panel")
    sign_in(page)
    page.goto(f"/#/data/{genotypes}")
    press(page, "Fill missing calls")
    page.get_by_label("Reference", exact=True).select_option(reference)
    press(page, "Fill missing calls")
    sees(page, "How well known calls were recovered")
    sees(page, "Samples left unfilled (1)")
    press(page, "Open the dataset")
    sees(page, "Export VCF")
    sees(page, "dosages are imputed")


def test_a_training_can_ask_for_means_in_its_gaps(page, site):
    genotypes = site.api.dataset("genotypes", GENOTYPES)
    phenotypes = site.api.dataset("phenotypes", PHENOTYPES)
    sign_in(page)
    page.goto(f"/#/train?genotypes={genotypes}&phenotypes={phenotypes}")
    page.get_by_label("august").check()
    page.get_by_label("Lower is better").check()
    page.get_by_role("checkbox", name=re.compile("^auto")).uncheck()
    page.get_by_role("checkbox", name=re.compile("^gblup")).check()
    page.get_by_text("Markers and seed").click()
    page.get_by_label("Imputation").select_option("mean")
    with page.expect_request(lambda request: request.method == "POST" and "trainings" in request.url) as sent:
        press(page, "Train")
    assert sent.value.post_data_json["imputation"] == "mean"
    sees(page, "Predicting august")
