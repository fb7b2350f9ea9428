"""Imports from BrAPI servers and write-back to them, against a local server with a profile for each real one."""

import io
import os
import signal
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest

from tests.support import eventually, plants, sites
from tests.support.api import GBLUP, failure, figures, result
from tests.support.brapi import faults
from tests.support.brapi.field import STUDY
from tests.support.brapi.lab import VARIANT_SET
from tests.support.brapi.profiles import BMS, BREEDBASE, GERMINATE, GIGWA, STANDARD
from tests.support.brapi.server import TOKEN, BrapiServer
from tests.support.brapi.specification import Specification

_random = np.random.default_rng(1)
GENOTYPES = plants.GENOTYPES.iloc[:30, :24].mask(_random.random((30, 24)) < 0.05)
TETRAPLOIDS = (GENOTYPES + _random.integers(3, size=GENOTYPES.shape)).astype(float)
PLOTS = pd.DataFrame(
    {
        "rep": np.repeat([1, 2], 30),
        "block": np.arange(60) // 10 + 1,
        "row": np.arange(60) // 5 + 1,
        "column": np.arange(60) % 5 + 1,
        "rust": _random.integers(0, 5, 60),
        "height": np.where(np.arange(60) % 7, _random.normal(80, 9, 60).round(1), np.nan),
    },
    index=[*GENOTYPES.index] * 2,
)
BY_CALLS = replace(STANDARD, name="Calls only", absent="allelematrix")
BY_SEARCH = replace(STANDARD, name="Search only", absent="GET allelematrix", search_status=202)
DOSAGES = replace(BREEDBASE, calls="dosages")
NAMELESS = replace(BREEDBASE, gives_name=False)
WRITABLE = [STANDARD, BREEDBASE, BMS]


def profiles(*profiles):
    return pytest.mark.parametrize("profile", profiles, ids=lambda profile: profile.name)


class Lims(BrapiServer):
    """A server, and Roya's connection to it."""

    def connect(self, api, token=TOKEN):
        self.api = api
        self.connection = api.call(
            "POST", "/v1/connections", json={"name": uuid4().hex, "url": self.url, "token": token}
        )
        self.path = f"/v1/connections/{self.connection['id']}"

    def job(self, path, wait=60, **request):
        return self.api.job(path, wait, json={"connection": self.connection["id"], **request})

    def genotypes(self, **request):
        return self.job("/v1/imports", variant_set=VARIANT_SET, **request)

    def phenotypes(self):
        return self.job("/v1/imports", study=STUDY)

    def write_back(self, prediction, **request):
        """The usual prediction has two plants that the server lacks."""
        return self.job("/v1/write-backs", prediction=prediction, study=STUDY, **{"skip_unmatched": True} | request)

    def target(self):
        """Breedbase makes no variable on request, so its curator adds one."""
        if "POST variables" in self.routes.handlers:
            return {}
        return {"variable": self.field.define("Predicted score")["observationVariableDbId"]}

    def table(self, job):
        text = self.api.get(f"/v1/datasets/{result(job)['dataset_id']}/export").text
        return pd.read_csv(io.StringIO(text), index_col=0)


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture
def serve(api):
    with ExitStack() as stack:

        def start(profile=STANDARD, allowed=True, **data):
            lims = stack.enter_context(Lims(profile, **{"genotypes": GENOTYPES, "plots": PLOTS} | data))
            if allowed:
                host = api.call("POST", "/v1/allowed-hosts", json={"host": "127.0.0.1", "port": lims.server_port})
                stack.callback(api.delete, f"/v1/allowed-hosts/{host['id']}")
                lims.connect(api)
            return lims

        yield start


@pytest.fixture(scope="module")
def prediction(api):
    """Of the plants in the study, and of two that it lacks."""
    model = api.train(api.datasets(plants.GENOTYPES, plants.PHENOTYPES), validation=None)["model_id"]
    return predict(api, model, api.dataset("genotypes", plants.GENOTYPES[:32]))


def predict(api, model, genotypes, **options):
    return result(api.job("/v1/predictions", json={"model": model, "genotypes": genotypes, **options}))["prediction_id"]


def predicted(api, prediction, field="value"):
    return pd.Series({row["id"]: float(row[field]) for row in api.csv(f"/v1/predictions/{prediction}")})


def assert_calls(lims, job, expected=GENOTYPES):
    pd.testing.assert_frame_equal(lims.table(job), expected, check_like=True, check_dtype=False, check_names=False)


def assert_scores(lims, job):
    table = lims.table(job).rename(columns=lambda name: name.removesuffix(lims.profile.variable_suffix))
    assert table.index.name == "germplasm"
    table = table.sort_values(["row", "column"]).rename(columns={"replicate": "rep"})[PLOTS.columns]
    pd.testing.assert_frame_equal(table, PLOTS, check_dtype=False, check_names=False)


def assert_arrived_once(lims, written, expected):
    stored = lims.field.values(written["variable_id"])
    pd.testing.assert_series_equal(stored.sort_index(), expected.sort_index(), rtol=1e-5, atol=1e-5)


def assert_failed_cleanly(embedded, job):
    assert job["status"] == "failed" and job["error"]["status"] != 500, job
    eventually(lambda: not embedded.leftovers(job))


@profiles(STANDARD, BREEDBASE, GIGWA, BMS, GERMINATE)
def test_a_connection_says_what_its_server_is_and_holds(api, serve, profile):
    lims = serve(profile)
    tested = api.call("POST", f"{lims.path}/test")
    assert tested["server_name"] == profile.name and tested["calls"] and tested["can"]
    assert [study["id"] for study in api.items(f"{lims.path}/studies")] == [STUDY]
    if profile is not BMS:
        assert [variants["id"] for variants in api.items(f"{lims.path}/variant-sets")] == [VARIANT_SET]


@profiles(STANDARD, BY_CALLS, BY_SEARCH, BREEDBASE, GIGWA, GERMINATE)
@pytest.mark.parametrize(("ploidy", "genotypes"), [(2, GENOTYPES), (4, TETRAPLOIDS)], ids=["diploid", "tetraploid"])
def test_every_server_gives_the_same_calls(serve, profile, ploidy, genotypes):
    lims = serve(profile, genotypes=genotypes, ploidy=ploidy)
    assert_calls(lims, lims.genotypes(ploidy=ploidy), genotypes)


@profiles(STANDARD, BREEDBASE, NAMELESS, BMS, GERMINATE)
def test_every_server_gives_the_same_scores_and_design(serve, profile):
    lims = serve(profile)
    assert (PLOTS.rust == 0).any()
    assert_scores(lims, lims.phenotypes())


def test_a_variable_scored_on_plots_and_on_plants_has_a_column_for_each(serve):
    lims = serve()
    for unit in lims.field.units[30:]:
        unit["observationUnitPosition"]["observationLevel"]["levelName"] = "plant"
    table = lims.table(lims.phenotypes())
    assert "rust" not in table
    assert table["rust (plot)"].dropna().to_dict() == PLOTS.rust[:30].to_dict()
    assert table["rust (plant)"].dropna().to_dict() == PLOTS.rust[30:].to_dict()


def test_a_search_that_gives_its_id_with_a_200_is_followed(serve):
    lims = serve(replace(BMS, absent=f"{BMS.absent}|GET observations$"))
    assert_scores(lims, lims.phenotypes())


def test_a_server_without_such_data_is_refused(embedded, serve):
    assert_failed_cleanly(embedded, serve(BMS).genotypes())
    assert_failed_cleanly(embedded, serve(GIGWA).phenotypes())


def test_a_bare_1_is_refused_until_its_meaning_is_declared(serve):
    lims = serve(DOSAGES)
    assert "single_digit" in failure(lims.genotypes())
    assert_calls(lims, lims.genotypes(single_digit="dosage"))

    lims = serve(replace(BREEDBASE, calls="indices", encoding={"expandHomozygotes": False}))
    assert "single_digit" in failure(lims.genotypes())
    assert_calls(lims, lims.genotypes(single_digit="homozygote"))


@pytest.mark.parametrize(
    "fault", [faults.status(500), faults.status(503), faults.dropped], ids=["500", "503", "dropped"]
)
def test_a_passing_fault_is_retried(serve, fault):
    lims = serve()
    rule = lims.misbehave("allelematrix", fault, times=1)
    assert_calls(lims, lims.genotypes())
    assert rule.fired


def test_a_rate_limit_is_waited_out(serve):
    lims, times = serve(), []

    def limited(request, answer):
        times.append(time.monotonic())
        return (faults.status(429, {"Retry-After": "2"}) if len(times) == 1 else faults.shrunken(1000))(request, answer)

    lims.misbehave("observations", limited)
    assert_scores(lims, lims.phenotypes())
    assert times[1] - times[0] >= 2


def test_a_server_that_is_down_for_a_day_fails_the_import_at_once(embedded, serve):
    lims = serve()
    lims.misbehave("observations", faults.status(503, {"Retry-After": "86400"}))
    assert_failed_cleanly(embedded, job := lims.phenotypes())
    assert "503" in job["error"]["detail"]


@profiles(STANDARD, BY_CALLS, BY_SEARCH)
def test_shrunken_pages_are_followed(serve, profile):
    lims = serve(profile)
    lims.misbehave("", faults.shrunken(17))
    assert_calls(lims, lims.genotypes())
    assert_scores(lims, lims.phenotypes())


@pytest.mark.parametrize("fault", [faults.truncated, faults.repeated(7)], ids=["truncated", "repeated"])
@pytest.mark.parametrize("route", ["allelematrix", "calls", "callsets", "variants", "observations", "observationunits"])
def test_an_incomplete_import_fails_and_stores_nothing(embedded, serve, route, fault):
    lims = serve(BY_CALLS if route == "calls" else STANDARD)
    rule = lims.misbehave(f"{route}$", fault)
    assert_failed_cleanly(embedded, lims.phenotypes() if route.startswith("observation") else lims.genotypes())
    assert rule.fired


@profiles(*WRITABLE)
def test_predictions_arrive_once_under_their_own_variable(api, serve, prediction, profile):
    lims = serve(profile)
    target, measured = lims.target(), list(lims.field.observations)
    first, again = (result(lims.write_back(prediction, **target)) for _ in range(2))
    assert (first["written"], first["already_there"], again["written"], again["already_there"]) == (30, 0, 0, 30)
    assert sorted(first["unmatched"]) == ["P030", "P031"] and not first["rejected"]
    assert_arrived_once(lims, again, predicted(api, prediction)[:30])
    assert lims.field.observations[:-30] == measured and len(lims.field.variables) == 3


def test_another_field_gets_another_variable(api, serve, prediction):
    lims = serve()
    for field in "value", "breeding_value":
        written = result(lims.write_back(prediction, field=field))
        assert_arrived_once(lims, written, predicted(api, prediction, field)[:30])


def test_germplasm_ids_outlast_a_merge_and_mean_nothing_on_another_server(api, serve, prediction):
    lims, stranger = serve(genotypes=plants.GENOTYPES[:30]), serve(plots=PLOTS[::-1])
    model = api.json(f"/v1/predictions/{prediction}")["model_id"]

    def imported(server, id_from="germplasm_id"):
        return result(server.genotypes(id_from=id_from))["dataset_id"]

    def merging(*datasets, **request):
        return api.job("/v1/merges", json={"datasets": datasets, **request})

    first, second = imported(lims), imported(lims)
    merged = predict(api, model, result(merging(first, second))["dataset_id"], trust_coding=True)
    assert_arrived_once(lims, result(lims.write_back(merged)), predicted(api, prediction)[:30])
    assert "another server" in failure(stranger.write_back(merged)) and not stranger.writes
    assert "`id_from`" in failure(merging(first, imported(stranger)))
    assert "`id_from`" in failure(merging(first, imported(lims, "germplasm_name")))
    mixed = result(merging(first, api.dataset("genotypes", plants.SEEDLINGS), trust_coding=True))
    assert "other names" in failure(lims.write_back(predict(api, model, mixed["dataset_id"], trust_coding=True)))


def test_namesakes_are_not_taken_for_one_plant(serve):
    lims = serve()
    for unit in lims.field.units[:2]:
        unit["germplasmName"] = "Rubi"
    assert "'Rubi'" in (refusal := failure(lims.phenotypes())) and "germplasm_id" in refusal
    assert result(lims.job("/v1/imports", study=STUDY, id_from="germplasm_id"))


def test_a_write_back_that_finds_no_plant_fails(serve, prediction):
    lims = serve(genotypes=None, plots=PLOTS.rename(index="other {}".format))
    assert "'P000'" in failure(lims.write_back(prediction)) and not lims.writes


def test_each_environments_values_get_a_variable_of_their_own(api, serve, prediction):
    model = api.train(api.datasets(plants.GENOTYPES, sites.EARLIER), **sites.TRAINING)["model_id"]
    by_site = predict(api, model, api.dataset("genotypes", plants.GENOTYPES[:32]))
    lims = serve()
    for environment, column in (None, "value"), ("North", "value in North"):
        written = result(lims.write_back(by_site, environment=environment))
        assert f"predicted {column} Roya" in written["variable_name"]
        assert_arrived_once(lims, written, predicted(api, by_site, column)[:30])
    assert "'North'" in failure(lims.write_back(by_site, environment="West"))
    assert "`field`" in failure(lims.write_back(by_site, environment="North", field="breeding_value"))
    assert "not trained by environment" in failure(lims.write_back(prediction, environment="North"))


def test_a_dry_run_writes_nothing(serve, prediction):
    lims = serve()
    planned = result(lims.write_back(prediction, dry_run=True))
    assert planned["dry_run"] and sorted(planned["unmatched"]) == ["P030", "P031"]
    assert not lims.writes


@profiles(STANDARD, BREEDBASE)
@pytest.mark.parametrize("trait", [0, 1], ids=["the model's", "another"])
def test_a_measured_trait_is_refused_as_the_target(serve, prediction, profile, trait):
    lims = serve(profile)
    variable = lims.field.variables[trait]
    refusal = failure(lims.write_back(prediction, variable=variable["observationVariableDbId"]))
    assert variable["observationVariableName"] in refusal and not lims.writes


def test_a_server_that_makes_no_variables_needs_one_named(serve, prediction):
    lims = serve(BREEDBASE)
    units = len(lims.field.units)
    assert "`variable`" in failure(lims.write_back(prediction))
    assert len(lims.field.units) == units


@profiles(*WRITABLE)
def test_refused_rows_fail_the_job_and_can_be_sent_again(api, serve, prediction, profile):
    lims = serve(profile)
    target = lims.target()
    lims.field.locked = {"P003", "P017"}
    refusal = failure(lims.write_back(prediction, **target))
    assert "28 were written" in refusal and "2 cannot be written" in refusal
    assert "'P003', 'P017'" in refusal and "is locked" in refusal
    assert result(lims.write_back(prediction, dry_run=True, **target))["to_write"] == ["P003", "P017"]
    lims.field.locked = set()
    written = result(lims.write_back(prediction, **target))
    assert written["written"] == 2
    assert_arrived_once(lims, written, predicted(api, prediction)[:30])


def test_plants_that_the_server_lacks_fail_the_job_by_default(serve, prediction):
    lims = serve()
    request = {"prediction": prediction, "study": STUDY}
    assert "would fail" in result(lims.job("/v1/write-backs", dry_run=True, **request))["warnings"][-1]
    refusal = failure(lims.job("/v1/write-backs", **request))
    assert "30 were written" in refusal and "'P030', 'P031'" in refusal and "`skip_unmatched`" in refusal


def test_rows_that_are_dropped_without_a_word_fail_the_job(serve, prediction):
    lims = serve()
    lims.misbehave("POST observations", lambda request, answer: answer(replace(request, body=request.body[3:])))
    refusal = failure(lims.write_back(prediction))
    assert "27 were written" in refusal and "does not show it" in refusal


def test_a_write_that_breaks_off_says_what_arrived(serve, prediction):
    lims = serve()

    def forbidden_midway(request, answer):
        answer(replace(request, body=request.body[:10]))
        return faults.status(403)(request, answer)

    lims.misbehave("POST observations", forbidden_midway)
    assert "10 of the 30" in lims.write_back(prediction)["error"]["detail"]


def test_a_value_may_be_rounded_but_not_changed(serve, prediction):
    fine, coarse = serve(), serve()
    fine.misbehave("POST observations", faults.rounded(3))
    coarse.misbehave("POST observations", faults.rounded(0))
    assert result(fine.write_back(prediction))["written"] == result(fine.write_back(prediction))["already_there"] == 30
    assert "The server stored" in failure(coarse.write_back(prediction))
    assert "already holds" in failure(coarse.write_back(prediction))


def test_a_write_back_sees_the_zeros_that_breedbase_does_not_list(serve, prediction):
    lims = serve(NAMELESS, plots=PLOTS.assign(canker=0))
    canker = lims.field.variables[-1]["observationVariableDbId"]
    assert "other observations" in failure(lims.write_back(prediction, variable=canker)) and not lims.writes

    target = lims.target()
    result(lims.write_back(prediction, **target))
    lims.field.observations[-1]["value"] = "0"
    writes = len(lims.writes)
    assert "already holds 0" in failure(lims.write_back(prediction, **target)) and len(lims.writes) == writes


@pytest.mark.parametrize("route", ["variables", "observationunits", "observations"])
def test_a_write_whose_reply_is_lost_is_not_repeated(api, serve, prediction, route):
    lims = serve()
    rule = lims.misbehave(f"POST {route}", faults.reply_lost, times=1)
    written = result(lims.write_back(prediction))
    assert_arrived_once(lims, written, predicted(api, prediction)[:30])
    assert rule.fired and len(lims.field.variables) == 3 and len(lims.field.units) == len(PLOTS) + 30


@pytest.mark.parametrize(("lab", "field"), [(BREEDBASE, BREEDBASE), (GIGWA, BMS)], ids=["Breedbase", "Gigwa and BMS"])
def test_barley_trains_as_from_files_and_its_predictions_survive_a_killed_worker(
    shared_data, embedded, api, serve, lab, field
):
    files = [shared_data / "barley_fhb" / name for name in ("genotypes.csv.gz", "phenotypes.csv")]
    genotypes, plots = (pd.read_csv(path, index_col=0) for path in files)
    lims = serve(field, genotypes=genotypes, plots=plots)
    source = lims if lab is field else serve(lab, genotypes=genotypes, plots=None)

    def train(genotypes, phenotypes, suffix=""):
        request = {"trait": {"column": f"fhb{suffix}", "better": "lower"}, "methods": [GBLUP]}
        datasets = {"genotypes": genotypes, "phenotypes": phenotypes}
        trained = api.train(datasets, validation={"fold_column": f"fold{suffix}"}, **request)
        return figures(trained)[0]["predictive_ability"], predict(api, trained["model_id"], genotypes)

    expected_ability, expected = train(api.upload("genotypes", files[:1]), api.upload("phenotypes", files[1:]))
    imported = [result(job)["dataset_id"] for job in (source.genotypes(), lims.phenotypes())]
    ability, prediction = train(*imported, field.variable_suffix)
    assert ability == pytest.approx(expected_ability)
    assert predicted(api, prediction).to_dict() == pytest.approx(predicted(api, expected).to_dict())

    before, release = len(lims.field.observations), threading.Event()
    lims.misbehave("POST observations", faults.reply_held(release), times=1)
    job = lims.write_back(prediction, wait=0, **lims.target())
    eventually(lambda: len(lims.field.observations) > before)
    (lane,) = embedded.column("SELECT lane FROM steps WHERE job_id = :id AND status = 'running'", id=job["id"])
    for pid in embedded.pids(lane):
        os.kill(pid, signal.SIGKILL)
    release.set()
    assert_arrived_once(lims, result(api.ended(job)), predicted(api, expected))
    assert len(lims.field.observations) == before + len(genotypes)
    embedded.await_workers()


def test_the_token_is_in_no_reply_log_or_file(embedded, api, serve):
    lims = serve()
    seen = [lims.connection, api.call("POST", f"{lims.path}/test"), result(lims.phenotypes())]
    assert lims.connection["has_token"] and {request.authorization for request in lims.requests} == {f"Bearer {TOKEN}"}
    lims.token = "renewed"  # its 401 quotes the token that it was sent
    seen += [job := lims.phenotypes(), api.post(f"{lims.path}/test").text, api.get(f"{lims.path}/studies").text]
    assert_failed_cleanly(embedded, job)
    seen += [api.json(path) for path in (lims.path, "/v1/connections", "/v1/jobs", "/v1/audit")]
    assert TOKEN not in str(seen)
    for path in embedded.log, *embedded.data_dir.glob("roya.db*"):
        assert TOKEN.encode() not in path.read_bytes(), path


def test_a_redirect_goes_only_to_an_allowed_host_and_without_the_token(embedded, serve):
    lims, mirror, stranger = serve(), serve(token=None), serve(allowed=False, token=None)
    lims.misbehave("GET observations", faults.redirected(stranger), times=1)
    assert_failed_cleanly(embedded, lims.phenotypes())
    assert not stranger.requests

    lims.misbehave("GET observations", faults.redirected(mirror))
    assert_scores(lims, lims.phenotypes())
    assert {request.authorization for request in mirror.requests} == {None}


@pytest.fixture(scope="module")
def specification(shared_data):
    if not (folder := shared_data / "brapi" / "openapi").is_dir():
        pytest.skip(f"needs BrAPI's OpenAPI files in {folder}, which are not part of the project")
    return Specification(folder)


@profiles(STANDARD, BY_CALLS, BY_SEARCH, BREEDBASE, GIGWA, BMS, GERMINATE)
def test_requests_and_the_standard_servers_replies_follow_the_specification(
    api, serve, prediction, specification, profile
):
    lims = serve(profile)
    api.call("POST", f"{lims.path}/test")
    api.items(f"{lims.path}/studies")
    if profile is not BMS:
        api.items(f"{lims.path}/variant-sets")
        result(lims.genotypes())
    if profile is not GIGWA:
        result(lims.phenotypes())
        result(lims.write_back(prediction, **lims.target()))
    assert not {error for request in lims.requests for error in specification.request_errors(request)}
    if profile in (STANDARD, BY_CALLS, BY_SEARCH):
        assert not {error for answer in lims.answers for error in specification.reply_errors(*answer)}
