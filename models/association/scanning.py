"""An association scan, from a training to its thresholds, peaks and warnings."""

import numpy as np
from scipy.special import chdtri, stdtrit

from models.association.background import MOST_BYTES_OF_SHARES, Background, NullModel
from models.association.chromosomes import MOST_CHROMOSOMES, left_out_together
from models.association.codings import ADDITIVE, CODINGS, OTHER_DOMINANT, coded, numbers_of, worth_testing
from models.association.genome import CHROMOSOMES_AT_ONCE, GenomeTests
from models.association.peaks import Locus
from models.association.results import Peak, Scan, ScanSummary, Thresholds
from models.association.settings import ScanSettings
from models.association.wald import CALLS_AT_ONCE, PROMISING, Tests, p_values
from models.base.errors import DataError
from models.base.notices import Notice
from models.genotypes.genotypes import Markers
from models.genotypes.plants import is_tall
from models.numerics.cost import FLOPS, Cost, Sizes
from models.numerics.least_squares import LeastSquares
from models.numerics.threads import cores
from models.training.columns import pooled
from models.training.contract import Training

TESTING = 0.8  # the share of the progress that comes before the peaks
CANDIDATES_A_PEAK = 10  # at least, where peaks need pass no threshold
SAMPLED_MARKERS = 1000  # for the inflation with the whole kinship
MOST_INFLATION = 1.3


def scan(training: Training, markers: Markers, settings: ScanSettings, sign: int = -1) -> Scan:
    """Return the scan of a training's markers. `sign` is 1 if higher values are better, or else -1."""
    standard = _test_genome(training, markers, settings)
    loci = _significant_loci(standard, settings)
    genome = standard.allowing_for_structure(loci)
    if genome is not standard:
        loci = _significant_loci(genome, settings)
    robust = p_values(genome.robust_statistics, standard.freedom)
    thresholds, q_values = _thresholds(robust, settings.significance)
    best_p_values = np.fmin.reduce(robust)
    significant = best_p_values <= thresholds.chosen(settings)
    frequencies = training.genotyped.population.means / training.genotyped.population.ploidy
    is_cut_short = len(loci) == settings.max_peaks  # so that what is left may be further peaks
    found = loci if is_cut_short else loci + genome.regions(significant, loci)
    shares = _variance_explained(standard.whole.background, found)
    described = [
        _peak(locus, share, markers, frequencies, best_p_values, sign)
        for locus, share in zip(found, shares, strict=True)
    ]
    plain = p_values(np.abs(genome.effects) / genome.errors, standard.freedom)
    inflation = _inflation(plain[ADDITIVE])
    summary = ScanSummary(
        plants=len(training.genotyped),
        markers=len(markers),
        tests=int(np.isfinite(robust).sum()),
        chromosomes_left_out=len(genome.parts),
        heritability=standard.whole.heritability,
        inflation=inflation,
        inflation_with_whole_kinship=_sampled_inflation(genome.whole),
        thresholds=thresholds,
        significant_markers=int(significant.sum()),
        peaks=described[: len(loci)],
        regions=described[len(loci) :],
        warnings=[],
    )
    discounted = (np.fmin.reduce(plain) <= thresholds.chosen(settings)) & ~significant
    summary.warnings = _warnings(summary, settings, int(discounted.sum()))
    return Scan(
        markers, frequencies, genome.effects, genome.errors, plain, robust, q_values, significant, settings, summary
    )


def scan_cost(sizes: Sizes) -> Cost:
    """Return a scan's rough cost, with that of the kinship."""
    order = sizes.inputs if is_tall(sizes.samples, sizes.inputs) else sizes.samples
    at_once = min(cores(), CHROMOSOMES_AT_ONCE)
    matrices = (16 + 32 * at_once) * order**2 + min(4 * MOST_CHROMOSOMES * order**2, MOST_BYTES_OF_SHARES)
    calls = 4 * at_once * sizes.samples * min(sizes.inputs, 8192)
    columns = 48 * min(CALLS_AT_ONCE, sizes.samples * sizes.inputs) * at_once * cores()
    return Cost(2 * sizes.samples * sizes.inputs * order / FLOPS, matrices + calls + columns + 200 * sizes.inputs)


def strongest_markers(training: Training, markers: Markers, settings: ScanSettings, count: int) -> np.ndarray:
    """Return the columns of a scan's first so many peaks, whether or not they pass its threshold."""
    genome = _test_genome(training, markers, settings)

    def first(tests: GenomeTests) -> list[Locus]:
        leading = np.sort(tests.strengths)[-CANDIDATES_A_PEAK * count :]
        return tests.loci(min(leading[0], PROMISING), 1, count)

    loci = first(genome)
    structured = genome.allowing_for_structure(loci)
    if structured is not genome:
        loci = first(structured)
    return np.array([locus.number % len(markers) for locus in loci], np.int64)


def _test_genome(training: Training, markers: Markers, settings: ScanSettings) -> GenomeTests:
    training = pooled(training)[0] if training.columns > 1 else training.by_plant()
    worth = worth_testing(training.plants, settings.dominance)
    total = int(worth.sum())
    made: list[int] = []  # which threads can add to

    def on_step(tests: int) -> None:
        made.append(tests)
        training.progress(TESTING * min(sum(made) / total, 1))

    parts = left_out_together(markers) if settings.leave_chromosome_out else []
    known = numbers_of(worth, training.known_markers)  # in every coding, or a dominant gene would be found again
    background = Background.of(training, known, parts, on_step)
    genome = GenomeTests.of(background, worth, parts, background.without)
    if np.isnan(genome.errors).all():
        raise DataError(
            "no_marker_to_test",
            "Every marker repeats the fixed effects, so none can be tested. Name fewer in `design` and "
            "`known_markers`.",
        )
    return genome


def _significant_loci(genome: GenomeTests, settings: ScanSettings) -> list[Locus]:
    """A gene's many markers loosen the false discovery rate's threshold. So among peaks, each gene counts once."""
    robust = p_values(genome.robust_statistics, genome.freedom)
    thresholds = _thresholds(robust, settings.significance)[0]
    threshold = thresholds.chosen(settings)
    loci = genome.loci(-stdtrit(genome.freedom, threshold / 2), threshold, settings.max_peaks)
    while loci and loci[-1].p_value > len(loci) * thresholds.bonferroni:
        loci.pop()
    return loci


def _thresholds(robust: np.ndarray, significance: float) -> tuple[Thresholds, np.ndarray]:
    """With each marker's smallest q-value (Benjamini and Hochberg 1995)."""
    is_tested = np.isfinite(robust)
    q_values = np.full(robust.shape, np.nan)
    tested = robust[is_tested]
    order = np.argsort(tested)
    scaled = tested[order] * len(tested) / np.arange(1, len(tested) + 1)
    q_values[is_tested] = np.minimum.accumulate(scaled[::-1])[::-1][np.argsort(order)]
    finds = np.count_nonzero(q_values <= significance)
    bonferroni = significance / len(tested)
    return Thresholds(bonferroni=bonferroni, fdr=finds * bonferroni or None), np.fmin.reduce(q_values)


def _inflation(additive: np.ndarray) -> float:
    """Of these p-values (Devlin and Roeder 1999)."""
    tested = additive[np.isfinite(additive)]
    return float(chdtri(1, np.median(tested)) / chdtri(1, 0.5)) if len(tested) else 1.0


def _sampled_inflation(whole: NullModel) -> float:
    markers = whole.background.plants.markers
    tests = Tests.of(whole, np.arange(0, markers, max(markers // SAMPLED_MARKERS, 1)))
    return _inflation(p_values(tests.statistics, tests.freedom))


def _variance_explained(background: Background, loci: list[Locus]) -> list[float]:
    """The variance of each locus's effect over that of y, both less what the fixed effects explain."""

    def variance(values: np.ndarray) -> float:
        return LeastSquares.of(background.fixed, values, background.weights).mean_square

    columns = coded(background.plants, np.array([locus.number for locus in loci], int)).T
    total = variance(background.y)
    return [min(variance(locus.effect * column) / total, 1) for locus, column in zip(loci, columns, strict=True)]


def _peak(
    locus: Locus, share: float, markers: Markers, frequencies: np.ndarray, best_p_values: np.ndarray, sign: int
) -> Peak:
    coding, marker = divmod(locus.number, len(markers))
    coded_is_better = sign * locus.effect > 0
    counted_is_better = coded_is_better != (coding == OTHER_DOMINANT)
    position = markers.positions[marker]
    return Peak(
        marker=markers.names[marker],
        chromosome=markers.chromosomes[marker] or None,
        position=None if np.isnan(position) else position,
        test=CODINGS[coding],
        p_value=best_p_values[marker],
        conditional_p_value=locus.p_value,
        effect=locus.effect,
        se=locus.error,
        favourable="counted" if counted_is_better else "other",
        favourable_allele=(markers.counted if counted_is_better else markers.other)[marker] or None,
        favourable_frequency=frequencies[marker] if counted_is_better else 1 - frequencies[marker],
        action="additive" if coding == ADDITIVE else "dominant" if coded_is_better else "recessive",
        variance_explained=share,
    )


def _warnings(summary: ScanSummary, settings: ScanSettings, discounted: int) -> list[str]:
    warnings: list[str] = []
    if summary.regions:
        warnings.append(
            Notice(
                "regions_without_peak",
                "The trait is linked to the regions of {markers}. These plants cannot tell whether one gene acts "
                "there or many small ones, so they are not counted as peaks. More plants would tell.",
                markers=[region.marker for region in summary.regions],
            )
        )
    if summary.inflation_with_whole_kinship > MOST_INFLATION:
        warnings.append(
            Notice(
                "inflated_tests",
                "The tests are {inflation:.2f} times as large as chance would make them, even with the whole kinship. "
                "If groups of plants were grown or scored apart, name their column in `design`.",
                inflation=summary.inflation_with_whole_kinship,
            )
        )
    if discounted:
        warnings.append(
            Notice(
                "markers_discounted",
                "Some markers ({count}) pass the threshold only by their plain p-values, and are not counted. Their "
                "signal rests on a few plants with extreme scores, or on differences between families.",
                count=discounted,
            )
        )
    if len(summary.peaks) == settings.max_peaks:
        warnings.append(
            Notice(
                "more_peaks", "The search ended at {count} peaks. Raise `max_peaks` for more.", count=len(summary.peaks)
            )
        )
    return warnings
