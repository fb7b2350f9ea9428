"""Writes `inputs/`, all of which is simulated. Run `python -m tests.peers.simulate`, and then the R scripts again."""

from pathlib import Path

import numpy as np
import pandas as pd

from models.methods.elm import RandomLayer
from tests.support.families import Families

INPUTS = Path(__file__).parent / "inputs"
PLANTS, SCORED, MARKERS = 120, 100, 60
NEURONS = 150


def write(name, table, digits=3):
    table.to_csv(INPUTS / f"{name}.csv", index=False, float_format=f"%.{digits}f")


def write_plants(random):
    """Unrelated plants whose trait has additive and dominance effects. The last ones have no scores."""
    calls = random.binomial(2, random.uniform(0.2, 0.8, MARKERS), (PLANTS, MARKERS))
    additive = calls[:, ::4] @ random.normal(size=MARKERS // 4)
    dominance = (calls[:, ::4] == 1) @ random.normal(size=MARKERS // 4)
    y = 10 + 2 * additive / additive.std() + 1.5 * dominance / dominance.std() + random.normal(0, 1.5, PLANTS)
    score = 1 + np.searchsorted(np.quantile(y, [0.25, 0.55, 0.8]), y)
    write("calls", pd.DataFrame(calls).add_prefix("m"))
    write("traits", pd.DataFrame({"y": y, "score": score, "diseased": (score > 2).astype(int)})[:SCORED])


def write_elm_weights():
    """The weights that Roya's ELM draws at seed 0, a neuron a row with its bias last, so that R can use the same."""
    layer = RandomLayer(NEURONS, "tanh", 1.0, seed=0)
    weights = np.arctanh(layer.outputs(np.eye(MARKERS + 1), slice(0, layer.width)))
    write("elm_weights", pd.DataFrame(weights).add_prefix("w"), digits=6)


def write_plots(random):
    """40 plants in three years of four blocks, twice a year, with a fifth of the plots lost."""
    year, replicate, plant = np.indices((3, 2, 40)).reshape(3, -1)
    block = 2 * replicate + random.integers(2, size=len(plant))
    plots = pd.DataFrame({"id": plant, "year": year, "block": block})
    y = random.normal(50, 2, len(plots))
    for columns, spread in (["year"], 6), (["id"], 3), (["id", "year"], 2), (["year", "block"], 2):
        y += random.normal(0, spread, len(plots))[plots.groupby(columns).ngroup()]
    write("plots", plots.assign(y=y)[random.random(len(plots)) > 0.2])


def write_samples(random):
    """Five correlated traits in three environments of unequal size. Every other sample is held out."""
    environment = np.repeat([0, 1, 2], [40, 26, 14])
    noise = random.normal(size=(len(environment), 5)) + random.normal(size=(len(environment), 1))
    traits = pd.DataFrame(random.normal(0, 0.7, (3, 5))[environment] + noise).add_prefix("trait")
    write("samples", traits.assign(environment=environment, held_out=np.arange(len(environment)) % 2))


def write_families(random):
    """Four families, with a covariate, small genes, and one large gene."""
    families = Families.of(0, families=4, size=30, chromosomes=4, each=30)
    height = random.normal(size=len(families.calls))
    gene = 1.8 * families.calls[:, families.common_marker(2)]
    y = gene + families.small_genes(random) + 0.5 * height + random.normal(size=len(height))
    write("scan_calls", pd.DataFrame(families.calls, columns=families.markers.names))
    write("scan_map", pd.DataFrame({"chromosome": families.markers.chromosomes}))
    write("scan_traits", pd.DataFrame({"y": y, "height": height}))


def write_two_traits(random):
    """Of the same families, on different scales. Their genes act alike, and their errors against each other."""
    calls = pd.read_csv(INPUTS / "scan_calls.csv").to_numpy()
    genetic = calls @ random.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], calls.shape[1])
    errors = random.multivariate_normal([0, 0], [[1, -0.4], [-0.4, 1]], len(calls))
    write("two_traits", pd.DataFrame((genetic / genetic.std(axis=0) + errors) * [1, 3], columns=["rust", "height"]))


if __name__ == "__main__":
    random = np.random.default_rng(0)
    INPUTS.mkdir(exist_ok=True)
    write_plants(random)
    write_elm_weights()
    write_plots(random)
    write_samples(random)
    write_families(random)
    write_two_traits(random)
