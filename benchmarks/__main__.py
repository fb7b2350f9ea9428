"""`python -m benchmarks [NAME ...]` prints each benchmark as a Markdown table."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli.embedded import embedded_service
from benchmarks import (
    accuracy,
    adjustment,
    ann,
    auto,
    bayes,
    brapi,
    classifiers,
    covariances,
    crosses,
    elm,
    environments,
    environments_speed,
    gaps,
    gblup,
    imports,
    imputation,
    interfaces,
    libraries,
    panels,
    scale,
    scaling,
    scans,
    serving,
    traits,
)
from benchmarks.harness import Bench, Missing, print_table

BENCHMARKS = {
    "accuracy": accuracy.given_folds,
    "auto": auto.gains,
    "auto-time": auto.against_bayesb,
    "auto-scale": auto.at_scale,
    "environments": environments.given_folds,
    "environments-soy": environments.many_families,
    "gaps": gaps.blanked,
    "gaps-reliability": gaps.reliabilities,
    "gaps-spaced": gaps.spaced_markers,
    "gaps-training": gaps.against_means,
    "gaps-time": gaps.many_seedlings,
    "imports": imports.against_pandas_and_bcftools,
    "imputation": imputation.given_masks,
    "imputation-time": imputation.against_beagle,
    "libraries": libraries.against_libraries,
    "brapi": brapi.against_download,
    "janusx": gblup.against_janusx,
    "rrblup": gblup.against_rrblup,
    "gaston": gblup.against_gaston,
    "scale": scale.largest,
    "lme4": adjustment.against_lme4,
    "bglr": bayes.speed,
    "bglr-agreement": bayes.agreement,
    "elm": elm.against_ginv,
    "sklearn": ann.against_sklearn,
    "ann-grid": ann.full_grid,
    "ann-heritability": ann.heritability_bias,
    "classifiers": classifiers.speed,
    "classifiers-soybean": classifiers.given_folds,
    "panels": panels.given_folds,
    "panels-predict": panels.through_predict,
    "covariances": covariances.against_gemma,
    "covariances-calibration": covariances.calibration,
    "environments-speed": environments_speed.against_peers,
    "environments-growth": environments_speed.growth,
    "crosses": crosses.against_progeny,
    "crosses-cycles": crosses.three_cycles,
    "crosses-time": crosses.against_gblup,
    "start": interfaces.start_up,
    "interfaces": interfaces.every_feature,
    "serving": serving.single_seedlings,
    "serving-many": serving.many_seedlings,
    "scaling": scaling.two_workers_against_one,
    "scans": scans.against_peers,
    "scans-agreement": scans.agreement,
    "scans-calibration": scans.calibration,
    "scans-folds": scans.peaks_in_folds,
    "traits": traits.against_truth,
    "traits-validated": traits.validated,
    "traits-random": traits.random_scores,
    "traits-real": traits.real_pairs,
    "traits-real-auto": traits.real_pairs_by_auto,
    "traits-gains": traits.desired_gains,
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(BENCHMARKS)}.")
for name in [name for name in os.environ if name.startswith(("ROYA_", "OPENBLAS_"))]:
    del os.environ[name]  # both sides run with their defaults, and on the best BLAS kernel for the processor
with TemporaryDirectory() as folder, embedded_service(Path(folder, "service")) as client:
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n## {name}\n")
        try:
            print_table(BENCHMARKS[name](Bench(client, Path(folder))))
        except Missing as reason:
            print(f"Skipped: {reason}")
