"""Imputation of real calls under given masks, beside the recorded references, and its time beside Beagle's."""

import io
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from app.cli.client import Json
from benchmarks.harness import Bench, Row, real_data, timed

CALLS = np.array(["0/0", "0/1", "1/1", "./."])


@dataclass(frozen=True)
class Case:
    """A dataset's placed markers that pass the usual filter, in order, and the calls that a mask hides."""

    truth: pd.DataFrame
    places: pd.DataFrame
    hidden: np.ndarray

    @classmethod
    def of(cls, dataset: str, mask: str) -> "Case":
        folder = real_data() / dataset
        calls = pd.read_csv(folder / "genotypes.csv.gz", index_col=0, converters={0: str})
        calls = pd.DataFrame(calls.to_numpy(float), calls.index, calls.columns)
        frequency = calls.mean() / 2
        passed = (calls.notna().mean() >= 0.5) & frequency.between(0.01, 0.99) & (calls.var() > 0)
        places = pd.read_csv(folder / "map.csv", dtype={"marker": str, "chrom": str}).dropna()
        places = places.set_axis(["marker", "chrom", "pos"], axis=1).sort_values(["chrom", "pos"])
        places = places[places.marker.isin(calls.columns[passed])]
        truth = calls[places.marker].where(lambda values: values % 1 == 0)
        if mask == "scattered":
            hidden = np.random.default_rng(1).random(truth.shape) < 0.2
        else:
            hidden = np.outer(np.arange(len(truth)) % 5 == 0, np.arange(len(places)) % 10 != 0)
        return cls(truth, places, hidden & truth.notna().to_numpy())

    @property
    def shown(self) -> pd.DataFrame:
        return self.truth.mask(self.hidden)

    def upload(self, bench: Bench, calls: pd.DataFrame) -> str:
        table = bench.folder / "masked.csv"
        calls.to_csv(table, index_label="id", float_format="%g")
        self.places[self.places.marker.isin(calls.columns)].to_csv(table.with_suffix(".map.csv"), index=False)
        return bench.client.upload("genotypes", [table])

    def score(self, bench: Bench, result: Json) -> float:
        """1 less the squared error on the hidden calls over that of the means. A gap that stays counts as its mean."""
        export = bench.client.get(f"/v1/datasets/{result['dataset_id']}/export").raise_for_status()
        filled = pd.read_csv(io.BytesIO(export.content), index_col=0, converters={0: str})
        dosages = filled.reindex_like(self.truth).to_numpy(float)
        means = self.shown.mean().to_numpy()
        truth = self.truth.to_numpy()
        errors = np.where(np.isnan(dosages), means, dosages) - truth
        return float(1 - np.sum(errors[self.hidden] ** 2) / np.sum((means - truth)[self.hidden] ** 2))

    def write_vcf(self, bench: Bench) -> None:
        """Beagle reads a million base pairs as 1 cM, and needs each marker at a position of its own."""
        positions = np.rint(self.places.pos * 1e6).astype(int) + self.places.groupby("chrom").cumcount() + 1
        codes = self.shown.fillna(3).to_numpy(int).T
        samples = "\t".join(f"s{row}" for row in range(len(self.truth)))
        lines = ["##fileformat=VCFv4.2", f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{samples}"]
        for chromosome, position, calls in zip(self.places.chrom, positions, codes, strict=True):
            lines.append("\t".join([chromosome, str(position), ".", "A", "C", ".", ".", ".", "GT", *CALLS[calls]]))
        (bench.folder / "masked.vcf").write_text("\n".join(lines) + "\n")


def _impute(bench: Bench, **request: str) -> Json:
    return bench.client.run("/v1/imputations", json=request)


def given_masks(bench: Bench) -> Iterator[Row]:
    """`Stated` is the accuracy that the service reported. A panel is filled in place, and from a reference."""
    gains = []
    for recorded in pd.read_csv(real_data() / "imputation.csv").itertuples():
        case = Case.of(recorded.dataset, recorded.hidden)
        alone = _impute(bench, genotypes=case.upload(bench, case.shown))
        accuracy = case.score(bench, alone)
        gains.append(accuracy - np.nanmax([recorded.beagle, recorded.linear]))
        row: Row = {
            "Data": f"{recorded.dataset}, {recorded.hidden}",
            "Beagle": recorded.beagle,
            "Linear": "-" if np.isnan(recorded.linear) else recorded.linear,
            "Roya": accuracy,
            "Gain": f"{gains[-1]:+.3f}",
            "Stated": "{r_squared:.3f} ± {standard_error:.3f}".format(**alone["accuracy"]),
            "From a reference": "-",
        }
        if recorded.hidden == "panel":
            sparse = case.upload(bench, case.shown.iloc[::5, ::10])
            dense = case.upload(bench, case.shown.drop(case.shown.index[::5]))
            row["From a reference"] = case.score(bench, _impute(bench, genotypes=sparse, reference=dense))
        yield row
    yield dict.fromkeys(row, "") | {"Data": "Mean", "Gain": f"{statistics.mean(gains):+.3f}"}


def against_beagle(
    bench: Bench, datasets: tuple[str, ...] = ("barley_fhb", "fruit_family", "wheat_rust")
) -> Iterator[Row]:
    """Both read one VCF, and use every core. Roya's time includes its upload, its trial of accuracy and its export."""

    def through_http() -> None:
        result = _impute(bench, genotypes=bench.client.upload("genotypes", [bench.folder / "masked.vcf"]))
        bench.client.get(f"/v1/datasets/{result['dataset_id']}/export", params={"format": "vcf"}).raise_for_status()

    for dataset in datasets:
        Case.of(dataset, "scattered").write_vcf(bench)
        ours = statistics.median(timed(through_http) for _ in range(3))
        theirs = timed(bench.run, "beagle", "gt=masked.vcf", "out=beagle")
        yield {"Data": dataset, "Roya, s": ours, "Beagle, s": theirs, "Times faster": theirs / ours}
