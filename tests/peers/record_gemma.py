"""Runs GEMMA's two-trait REML on the families of `inputs/`. Run `python -m tests.peers.record_gemma`."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
PRECISION = ["-pnr", "1", "-nrp", "1e-8", "-emp", "1e-8"]
SECTIONS = {
    "genetic": "REMLE estimate for Vg in the null model:",
    "residual": "REMLE estimate for Ve in the null model:",
}


def gemma_covariances(calls: np.ndarray, traits: np.ndarray, program: str = "gemma") -> pd.DataFrame:
    """The lower triangles of the covariances, with VanRaden's kinship."""
    means = calls.mean(axis=0)
    centred = calls - means
    with TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "kinship"), centred @ centred.T / (means @ (1 - means / 2)))
        np.savetxt(Path(folder, "traits"), traits)
        Path(folder, "marker").write_text("m, A, G, " + ", ".join(map(str, calls[:, calls.var(axis=0).argmax()])))
        options = ["-g", "marker", "-p", "traits", "-k", "kinship", "-lmm", "1", "-n", "1", "2", *PRECISION]
        subprocess.run([program, *options], cwd=folder, check=True, capture_output=True)
        log = Path(folder, "output", "result.log.txt").read_text()
    triangles = {name: log.split(title)[1].split()[:3] for name, title in SECTIONS.items()}
    return pd.DataFrame(triangles).astype(float)


if __name__ == "__main__":
    calls = pd.read_csv(HERE / "inputs/scan_calls.csv").to_numpy()
    traits = pd.read_csv(HERE / "inputs/two_traits.csv").to_numpy()
    gemma_covariances(calls, traits).to_csv(HERE / "outputs/gemma_covariances.csv", index=False)
