"""`roya demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.cli import flows
from app.cli.connection import connected
from app.cli.display import results, show_ranking, show_training

PLANTS, SEEDLINGS = 245, 100
EVALUATIONS = ["may", "june", "august"]


def demo(
    save: Annotated[Path | None, typer.Option(file_okay=False, help="Also keep the simulated files here.")] = None,
) -> None:
    """Train and predict on a simulated coffee population, in a service that is thrown away."""
    results.print(
        f"A simulated Arabica F2: {PLANTS} plants, 137 dominant and codominant markers, and leaf rust scored\n"
        "from 1 to 6 in three evaluations. A plant is resistant if it never scores above 2.\n"
    )
    with TemporaryDirectory() as scratch, connected(None, None, Path(scratch, "service")) as client:
        folder = save or Path(scratch)
        write_example(folder)
        trait = {"column": EVALUATIONS, "combine": "max", "type": "ordinal", "better": "lower", "resistant_at": 2}
        request = {
            "genotypes": flows.upload(client, "genotypes", [folder / "simulated_genotypes.csv"]),
            "phenotypes": flows.upload(client, "phenotypes", [folder / "simulated_scores.csv"]),
            "trait": trait,
            "validation": {"folds": 5, "repeats": 4},
        }
        result = flows.train(client, request)
        show_training(result)
        results.print()
        model = flows.find_model(client, result["model_id"])
        reply = flows.predict(client, model, folder / "simulated_seedlings.csv")
        show_ranking(model, flows.ranked(model, reply["predictions"]), top=10)


def write_example(folder: Path) -> None:
    from models.simulation import simulate_f2

    f2 = simulate_f2(PLANTS + SEEDLINGS, seed=1)
    ids = [f"F2-{number:03}" for number in range(1, PLANTS + SEEDLINGS + 1)]
    tables = {
        "genotypes": (f2.markers, ids[:PLANTS], f2.calls[:PLANTS]),
        "scores": (EVALUATIONS, ids[:PLANTS], f2.scores[:PLANTS]),
        "seedlings": (f2.markers, ids[PLANTS:], f2.calls[PLANTS:]),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, (columns, samples, values) in tables.items():
        rows = [
            [id, *(str(cell) if cell >= 0 else "" for cell in row)] for id, row in zip(samples, values, strict=True)
        ]
        (folder / f"simulated_{name}.csv").write_text(
            "".join(",".join(row) + "\n" for row in [["id", *columns], *rows])
        )
