"""The conversations with the service that commands are made of."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from app.cli.client import Client, Failure, Json
from app.cli.companions import map_beside
from app.cli.display import errors, progress_bar, warn
from app.cli.options import given, is_stored, is_workbook, parse_method, reading_for
from app.cli.wording import as_option, refusal_of, warnings_of

OF_TRAIT = ":trait="
VALUE_IN = "value in "  # with an environment's name, a column of the service's tables
RELIABILITY_IN = "reliability in "


class Input(NamedTuple):
    kind: str
    paths: Sequence[Path]
    reading: Json


def upload(client: Client, kind: str, paths: Sequence[Path], **reading: object) -> str:
    """Return the ID of the dataset that the files make. A stored dataset's ID may stand in for them."""
    if is_stored(paths[0]):
        _refuse_reading(paths, reading)
        dataset_id = paths[0].name
    else:
        with progress_bar(f"Reading {paths[0].name}") as watch:
            dataset_id = client.upload(kind, paths, watch, **reading)
    warn(warnings_of(client.call("GET", f"/v1/datasets/{dataset_id}")["understood"]))
    return dataset_id


def upload_all(client: Client, inputs: Sequence[Input], shared: Json) -> list[str]:
    """Return a dataset's ID for each input. The `shared` settings are for the files among them, if any."""
    files = [each for each in inputs if not is_stored(each.paths[0])] or inputs
    readings = [each.reading | (reading_for(each.kind, shared) if each in files else {}) for each in inputs]
    return [upload(client, each.kind, each.paths, **reading) for each, reading in zip(inputs, readings, strict=True)]


def upload_aliases(client: Client, path: Path, shared: Json) -> str:
    """Return an alias table's ID. Of the `shared` settings, only those named `aliases.NAME` apply."""
    own = {name: value for name, value in shared.items() if name.startswith("aliases.")}
    return upload(client, "aliases", [path], **reading_for("aliases", own))


def _refuse_reading(paths: Sequence[Path], reading: Json) -> None:
    """Refuse settings for a stored dataset, or a missing-value code, say, would seem to be heeded."""
    unheeded = [*map(as_option, reading), *map(str, paths[1:])]
    if unheeded:
        raise Failure(
            f"{paths[0]} has been read already, so {', '.join(unheeded)} cannot apply. Give its file instead."
        )


def run(client: Client, title: str, path: str, request: Json) -> Json:
    """Run a job behind a progress bar, and return its result."""
    with progress_bar(title) as watch:
        return client.run(path, watch, json=request)


def find_model(client: Client, name: str) -> Json:
    """Return the model that has this ID or alias, or the `latest`. After `:trait=`, that of a trait fitted with it."""
    model_id, _, trait = name.partition(OF_TRAIT)
    model = client.call("GET", f"/v1/models/{model_id}")
    if not trait:
        return model
    job = client.call("GET", f"/v1/jobs/{model['provenance']['job_id']}")
    model_ids = job["result"].get("model_ids") or {}
    if trait not in model_ids:
        fitted = f"It has {', '.join(model_ids)}." if model_ids else "It had no --also-trait."
        raise Failure(f"The training of {model_id} has no further trait {trait!r}. {fitted}")
    return client.call("GET", f"/v1/models/{model_ids[trait]}")


def require_environment(model: Json, environment: str | None) -> None:
    """Refuse an environment that the model does not have."""
    names = [each["name"] for each in model.get("environments") or ()]
    if environment is not None and environment not in names:
        remedy = f"It has {', '.join(names)}." if names else "It was trained without --environment-column."
        raise Failure(f"The model has no environment {environment!r}. {remedy}")


def candidates_and_traits(client: Client, genotypes: Path, criteria: list[str], reading: Json) -> Json:
    """Return the `genotypes` and `traits` of a selection or a plan. The file is read at the models' ploidy."""
    traits = list(map(parse_method, criteria))
    models = [find_model(client, f"{trait.pop('name')}{OF_TRAIT}{trait.pop('trait', '')}") for trait in traits]
    ploidy = {} if is_stored(genotypes) else given(ploidy=models[0].get("ploidy"))
    return {
        "genotypes": upload(client, "genotypes", [genotypes], **ploidy | reading),
        "traits": [{"model": model["id"], **trait} for model, trait in zip(models, traits, strict=True)],
    }


def download(client: Client, path: str, target: Path, **query: str) -> None:
    """Save a reply as a file. One that breaks off leaves none, since part of a table would pass for the whole."""
    with client.stream("GET", path, params=query, headers={"Accept": "text/csv, */*"}) as response:
        if response.headers.get("content-type") == "application/problem+json":
            response.read()
            raise Failure(refusal_of(response.json()))
        response.raise_for_status()
        with target.open("wb") as file:
            try:
                file.writelines(response.iter_bytes())
            except BaseException:
                if target.is_file() and not target.is_symlink():
                    target.unlink()
                raise
    errors.print(f"Saved {target}")


def save_sheet(client: Client, path: str, target: Path, **query: str) -> None:
    """Save one of the service's tables as a workbook or as CSV, by the file's ending."""
    download(client, path, target, format="xlsx" if is_workbook(target) else "csv", **query)


def save_charts(client: Client, job_id: str, folder: Path, format: str, **query: str) -> None:
    """Save each of a job's charts in a folder."""
    path = f"/v1/jobs/{job_id}/charts"
    folder.mkdir(parents=True, exist_ok=True)
    for name in (chart["name"] for chart in client.call("GET", path, params=query)["items"]):
        download(client, f"{path}/{name}", folder / f"{name}.{format}", format=format, **query)


def save_dataset(client: Client, id: str, target: Path, format: str | None = None) -> None:
    """Save a dataset as CSV or VCF. A table of dosages names no alleles, so its map goes beside it."""
    path = f"/v1/datasets/{id}"
    format = format or ("vcf" if target.suffix.lower() == ".vcf" else "csv")
    download(client, f"{path}/export", target, format=format)
    if format == "csv" and target.is_file() and client.call("GET", path)["kind"] == "genotypes":
        download(client, f"{path}/markers", map_beside(target))


def predict(client: Client, model: Json, path: Path, reading: Json, keep: bool = False, **alleles: object) -> Json:
    """Return a model's predictions for a file or a stored dataset. A dataset's come from a job, which keeps them."""
    with progress_bar(f"Scoring {path.name}"):
        if is_stored(path):
            _refuse_reading([path], reading)
            dataset = {"genotypes" if model["kind"] == "genomic" else "phenotypes": path.name}
            result = client.run("/v1/predictions", json=given(model=model["id"], **dataset, **alleles))
            reply = result | client.call("GET", f"/v1/predictions/{result['prediction_id']}")
        else:
            reply = client.predict(model["id"], [path], keep, **alleles, **reading)
    warn(warnings_of(reply))
    return reply


def ranked(model: Json, predictions: list[Json], environment: str | None = None) -> list[Json]:
    """Return predictions with their ranks, overall or in an environment: the best first, then those with no value."""
    scored = [row for row in predictions if row["value"] is not None]
    scored.sort(
        key=lambda row: row["environments"][environment] if environment else row["value"],
        reverse=model["trait"]["better"] == "higher",
    )
    unscored = [{"rank": None, **row} for row in predictions if row["value"] is None]
    return [{"rank": rank, **row} for rank, row in enumerate(scored, 1)] + unscored


def spread(model: Json, row: Json) -> Json:
    """Return a prediction as a table's row, in which each of the model's environments has columns of its own."""
    nested = {"environments": VALUE_IN, "environment_reliabilities": RELIABILITY_IN}
    columns = {name: cell for name, cell in row.items() if name not in nested}
    for field, prefix in nested.items():
        for each in model.get("environments") or ():
            columns[prefix + each["name"]] = row[field] and row[field][each["name"]]
    return columns
