"""The shell blocks of the README, the tutorial and other pages, as a reader runs them; and the manual's links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
DEMO = "roya demo --save .\n"


def after_the_demo(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    lines = "".join(block for block in blocks if not block.startswith("make "))
    assert lines.startswith(DEMO)
    return lines.removeprefix(DEMO)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    for name in ("app", "models", "worker"):
        (folder / f"{name}.py").write_text("raise SystemExit('a file of the user was imported')")
    return folder


@pytest.fixture(scope="module")
def run(folder, service):
    if not shutil.which("curl"):
        pytest.skip("needs curl")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | service | {"PATH": path, "no_proxy": "127.0.0.1"}

    def run(lines):
        command = ["bash", "-euo", "pipefail", "-c", lines]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def demo(run):
    """Every page begins with it, and it starts a service of its own, so it runs once."""
    return run(DEMO)


def test_the_demo_prints_leaderboards_and_the_best_seedlings(demo):
    for expected in ("simulated", "Scott-Knott", "245 plants and 137 markers", "gblup", "The best 10 of 100"):
        assert expected in demo


def test_the_readme(run, folder, demo):
    printed, ranking = run(after_the_demo("README.md")), pd.read_csv(folder / "ranking.csv")
    assert len(ranking) == 100 and ranking.value.is_monotonic_increasing
    assert ranking.id[0] in printed and len(re.findall(r"^F2-\d+,", printed, re.MULTILINE)) == 100


def test_the_tutorial(run, folder, demo):
    printed = run(after_the_demo("docs/tutorial.md"))
    for expected in ("12 selected", "5 of 7,140 pairs", "100 plants judged. Left out: 20 training", "345 plants and"):
        assert expected in printed
    assert float(re.search(r"plants judged.*?Predictive ability +(\S+)", printed, re.DOTALL)[1]) > 0.5
    assert re.search(r"Bias +-", printed)
    first, second, *_, last = re.findall(r"rust names (\w+)", printed)
    assert first == last != second
    assert list(pd.read_csv(folder / "adjusted.csv").records) == [2] * 245
    assert "Predictive ability" in (folder / "report.html").read_text()


def in_a_new_folder(name, lines):
    """The tutorial puts a map beside the genotypes, and these pages start without one."""
    return f"mkdir {name}\ncp simulated_{{genotypes,seedlings,sites,traits}}.csv {name}\ncd {name}\n{lines}"


def test_several_environments(run, folder, demo):
    printed = run(in_a_new_folder("sites", after_the_demo("docs/multi-environment.md")))
    for expected in ("New plants", "untested site", "Next year", "beats pooling", "Lowland (67%), Valley (33%)"):
        assert expected in printed
    assert "Which plants win where" in (folder / "sites" / "sites.html").read_text()


def test_several_traits(run, demo):
    printed = run(in_a_new_folder("traits", after_the_demo("docs/traits.md")))
    for expected in ("Residual correlations", "a model of lesions alone", "A desired gain of 2"):
        assert expected in printed


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
