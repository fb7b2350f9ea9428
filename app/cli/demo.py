"""`roya demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.cli import flows
from app.cli.classifier_display import show_classification
from app.cli.client import Client
from app.cli.connection import connected
from app.cli.display import results
from app.cli.model_display import show_ranking, show_training


def demo(
    save: Annotated[Path | None, typer.Option(file_okay=False, help="Also keep the simulated files here.")] = None,
) -> None:
    """Classify environments, then train and predict, on simulated coffee, in a service that is thrown away."""
    from app.cli import example  # it imports NumPy, which would slow the start of every command

    with TemporaryDirectory() as scratch, connected(None, None, Path(scratch, "service")) as client:
        folder = save or Path(scratch)
        example.write_example(folder)
        _tell_environments_apart(client, folder, example.GENOTYPES)
        _rank_seedlings(client, folder, example.PLANTS, example.EVALUATIONS)


def _tell_environments_apart(client: Client, folder: Path, genotypes: int) -> None:
    results.print(
        f"Simulated samples of {genotypes} coffee genotypes from four environments, with field, bean and cup traits.\n"
    )
    phenotypes = flows.upload(client, "phenotypes", [folder / "simulated_environments.csv"])
    request = {"phenotypes": phenotypes, "label": "environment", "validation": {"group_column": "genotype"}}
    show_classification(client, flows.run(client, "Classifying", "/v1/classifications", request))


def _rank_seedlings(client: Client, folder: Path, plants: int, evaluations: list[str]) -> None:
    results.print(
        f"\nA simulated Arabica F2: {plants} plants, 137 dominant and codominant markers, and leaf rust scored\n"
        "from 1 to 6 in three evaluations. A plant is resistant if it never scores above 2.\n"
    )
    request = {
        "genotypes": flows.upload(client, "genotypes", [folder / "simulated_genotypes.csv"]),
        "phenotypes": flows.upload(client, "phenotypes", [folder / "simulated_scores.csv"]),
        "trait": {"column": evaluations, "combine": "max", "type": "ordinal", "better": "lower", "resistant_at": 2},
        "validation": {"folds": 5, "repeats": 4},
    }
    result = flows.run(client, "Training", "/v1/trainings", request)
    show_training(result)
    results.print()
    model = flows.find_model(client, result["model_id"])
    reply = flows.predict(client, model, folder / "simulated_seedlings.csv", reading={})
    show_ranking(model, flows.ranked(model, reply["predictions"]), top=10)
