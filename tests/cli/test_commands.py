"""What the commands do beyond the manual's examples."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from app.cli import main
from app.cli.example import write_example
from app.runtime.settings import Settings
from app.store import database

TRAIN = "train simulated_genotypes.csv simulated_scores.csv --better lower --trait may"


@pytest.fixture(autouse=True)
def _files(tmp_path):
    write_example(tmp_path)


def test_a_method_can_select_and_search(roya):
    trained = roya(f"{TRAIN} --folds 2 --method elm:select,search.splits=1,search.grid.hidden=[5,50]")
    assert "elm searched selected" in trained.stdout, trained.stderr


def test_a_training_as_json_and_as_a_table(roya):
    trained = roya(f"{TRAIN} --trait june --combine max --resistant-at 2 --method elm:hidden=500 --json -o board.csv")
    result = json.loads(trained.stdout)
    assert [(row["method"], row["baseline"]) for row in result["leaderboard"]] == [("elm", False), ("gblup", True)]
    assert result["leaderboard"][0]["parameters"]["hidden"] == 500
    assert result["model_id"] in Path("board.csv").read_text()


def test_predictions_are_judged_only_if_they_were_kept(roya):
    roya(f"{TRAIN} --method gblup")
    predict = "predict simulated_batch2.vcf --model latest"
    judge = "judge simulated_year2.csv --model latest --trait rust --json"
    roya(predict)
    assert "--keep" in roya(judge).stderr
    assert "Kept as" in roya(f"{predict} --keep").stderr
    assert json.loads(roya(judge).stdout)["plants"] == 100


def test_a_merged_table_keeps_its_alleles_in_a_map_beside_it(roya):
    Path("simulated_map.csv").rename("simulated_genotypes.map.csv")
    roya("merge simulated_genotypes.csv simulated_batch2.vcf -o all.csv")
    roya("train all.csv simulated_year2.csv --trait rust --better lower --fixed block --method gblup --no-validate")
    assert json.loads(roya("predict simulated_batch2.vcf --model latest --json").stdout)["orientation"] == "alleles"
    assert json.loads(roya("predict all.csv --model latest --json").stdout)["orientation"] == "alleles"


def test_an_output_spares_the_inputs_and_is_what_its_name_says(roya):
    roya(f"{TRAIN} --method gblup --no-validate -o board.xlsx")
    predict, before = "predict simulated_seedlings.csv --model latest -o", Path("simulated_seedlings.csv").read_bytes()
    assert roya(f"{predict} ./simulated_seedlings.csv").exit_code == 2
    assert Path("simulated_seedlings.csv").read_bytes() == before
    roya(f"{predict} ranking.xlsx"), roya(f"{predict} ranking.csv")
    assert pd.read_excel("ranking.xlsx", engine="openpyxl").value.equals(pd.read_csv("ranking.csv").value)
    assert isinstance(json.loads(pd.read_excel("board.xlsx", engine="openpyxl").parameters[0]), dict)
    assert roya("merge simulated_genotypes.csv simulated_batch2.vcf -o all.xlsx").exit_code == 2
    Path("all.map.csv").write_text("another table's")
    assert roya("merge simulated_genotypes.csv simulated_batch2.vcf -o all.csv").exit_code == 2


def test_saved_tables_carry_their_warnings(roya):
    pd.read_csv("simulated_genotypes.csv")[1:].to_csv("simulated_genotypes.csv", index=False)
    pd.read_csv("simulated_seedlings.csv").iloc[:12, :110].to_csv("few.csv", index=False)
    roya(f"{TRAIN} --method gblup --no-validate -o board.csv")
    assert "not among the genotypes" in pd.read_csv("board.csv").warnings[0]
    for command in ("predict", "select", "crosses"):
        roya(f"{command} few.csv --model latest -o {command}.csv")
        assert pd.read_csv(f"{command}.csv").warnings.str.contains("not among the genotypes.*markers are absent").all()


def test_settings_for_a_file_are_not_ignored_for_a_stored_dataset(roya):
    stored = json.loads(roya("inspect simulated_genotypes.csv --phenotypes simulated_scores.csv --json").stdout)
    genotypes, scores = stored["genotypes"]["id"], stored["phenotypes"]["id"]
    train = f"train {genotypes} {{}} --trait may --better lower --method gblup --no-validate"
    assert roya(train.format("simulated_scores.csv --missing 9")).exit_code == 0
    assert roya(f"select {genotypes} --model latest").exit_code == 0
    for line in (
        train.format(f"{scores} --missing 6"),
        train.format("simulated_scores.csv --map simulated_map.csv"),
        train.format("simulated_scores.csv --coding -1/0/1"),
        f"predict {genotypes} --model latest --missing 0",
    ):
        assert "has been read already" in roya(line).stderr, line


def test_a_backup_replaces_no_other_zip(tmp_path):
    pd.DataFrame({"rust": [1]}).to_excel(scores := tmp_path / "scores.xlsx")
    database.migrate(database.connect(Settings(data_dir=tmp_path / "data")))
    command = [sys.executable, "-P", "-m", "app.cli", "backup", scores, f"--data-dir={tmp_path / 'data'}"]
    assert "is no backup" in subprocess.run(command, capture_output=True, text=True).stderr
    assert pd.read_excel(scores, engine="openpyxl").rust[0] == 1


def test_a_problem_names_the_option_that_settles_it(roya):
    failed = roya(f"{TRAIN} --trait june")
    assert failed.exit_code == 1 and "--combine" in failed.stderr
    assert "no model (failed)" in roya("predict simulated_seedlings.csv --model latest").stderr
    assert "--kind phenotypes" in roya("merge simulated_year1.csv simulated_year2.csv").stderr
    Path("plots.csv").write_text(Path("simulated_year1.csv").read_text() + "F2-001,2,1,3\n")
    failed = roya("train simulated_genotypes.csv plots.csv --trait rust --better lower")
    assert "add --fixed year." in failed.stderr
    assert "ROYA_API_KEY" in CliRunner().invoke(main, f"{TRAIN} --url http://localhost").stderr


def test_candidates_are_read_at_the_models_ploidy(roya):
    (2 * pd.read_csv("simulated_genotypes.csv", index_col="id")).to_csv("simulated_genotypes.csv")
    assert "Set --ploidy 4 if" in roya(TRAIN).stderr
    roya(f"{TRAIN} --ploidy 4 --method gblup")
    assert "3 selected" in roya("select simulated_genotypes.csv --model latest --count 3").stdout


def test_classify_and_then_assign_samples(roya):
    run = roya("classify simulated_environments.csv --label environment --method tree --method forest:trees=50")
    assert run.exit_code == 0 and "If fruit_size" in run.stdout and "since its name" in run.stderr
    run = roya("predict simulated_samples.csv --model latest --output classes.csv")
    classes = pd.read_csv("classes.csv")["class"]
    assert "Paula Cândido, pulped" == classes[0] in run.stdout and len(classes) == 8
    assert "for environment" in roya("models").stdout


def test_keys_are_made_listed_and_revoked(roya):
    made = roya("keys create LIMS --scope predict --days 30")
    assert made.stdout.startswith("roya_") and "LIMS" in roya("keys list").stdout
    assert roya(f"keys revoke {re.search(r'key_[0-9a-f]+', made.stderr)[0]}").exit_code == 0


def test_a_key_is_made_with_no_service_running(tmp_path):
    made = CliRunner().invoke(main, ["keys", "create", "spare", "--scope=admin", f"--data-dir={tmp_path / 'data'}"])
    assert made.stdout.startswith("roya_")
