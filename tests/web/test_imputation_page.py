"""Filling a panel from a reference, on the page."""

from tests.support.plants import GENOTYPES, SEEDLINGS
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
