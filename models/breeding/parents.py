"""Parents on their own file's markers. Each model's effects are brought to those, so phase never needs recoding.

Markers that a model imputes, and that the file lacks, follow the file's own as if it had them with no calls.
"""

from dataclasses import dataclass, replace

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.breeding.linkage import Linkage
from models.breeding.segregation import Progeny, Segregation
from models.genotypes.alignment import AlleleSettings, align
from models.genotypes.genotypes import MISSING, Genotypes, Markers
from models.genotypes.kernels import gather
from models.genotypes.map_units import BASE_PAIRS_IN, MapUnit, on_genetic_map, with_unit
from models.genotypes.matching import AlleleFit, Matching
from models.genotypes.plants import Plants
from models.prediction.gaps import known_share
from models.prediction.predictor import Predictor, Uncertainty
from models.training.reference import EffectCovariance

INBRED_BELOW = 0.25  # of the heterozygosity that random mating would give
NEGLIGIBLE = 0.05  # a share of calls or markers
MOST_RELATIVES = 64  # of the candidates, and again of the training plants, to guess phase from
COMMON_DOSAGE = 0.7  # the furthest a common marker's mean dosage lies from 1: a minor frequency of 0.15
OUTBRED = 0.2  # the heterozygosity from which a common marker with no heterozygote is no accident


@dataclass(frozen=True)
class AlignedModel:
    """A model, with its markers matched to those of the parents' file."""

    predictor: Predictor
    markers: Markers  # the model's
    sources: np.ndarray  # the model's marker for each
    signs: np.ndarray  # -1 where the file counts the other allele, and 0 where the model has no such marker
    matching: Matching

    @classmethod
    def of(cls, predictor: Predictor, genotypes: Genotypes, allele_settings: AlleleSettings) -> "AlignedModel":
        """Return the model on all the file's markers."""
        matching = align(predictor.training, genotypes, allele_settings).matching
        ours = np.flatnonzero(matching.usable & ~matching.has(AlleleFit.ONLY_COUNTED | AlleleFit.ONLY_OTHER))
        sources = np.zeros(len(genotypes.markers), int)
        sources[matching.columns[ours]] = ours
        signs = np.zeros(len(genotypes.markers), np.float32)
        signs[matching.columns[ours]] = np.where(matching.has(AlleleFit.SWAPPED)[ours], -1, 1)
        return cls(predictor, predictor.panel.markers, sources, signs, matching)

    def take(self, markers: np.ndarray) -> "AlignedModel":
        """Return the model on some of the file's markers, in that order."""
        return replace(self, sources=self.sources[markers], signs=self.signs[markers])

    def markers_to_impute(self) -> np.ndarray:
        """Return the model's markers that the file lacks, if it imputes them and they are more than a few."""
        absent = np.setdiff1d(np.arange(len(self.markers)), self.sources[self.signs != 0])
        matter = self.predictor.imputation != "mean" and len(absent) > NEGLIGIBLE * len(self.markers)
        return absent if matter else absent[:0]

    def on_file_markers(self, by_marker: np.ndarray) -> np.ndarray:
        """Return the model's effects or centred calls on the file's markers, which are the last axis."""
        return by_marker[..., self.sources] * self.signs

    def effects(self) -> np.ndarray:
        """Return the additive effect of the allele that the file counts."""
        return self.on_file_markers(self.predictor.marker_effects["effect"])

    def covariance(self, uncertainty: Uncertainty | None = None) -> EffectCovariance:
        """Return the covariance of the effects' errors. It is GBLUP's, on the trait's scale, whatever the method.

        Another `uncertainty` on the model's markers may stand in for its own.
        """
        whole = (uncertainty or self.predictor.uncertainty).effect_covariance()
        root = whole.root[self.sources]
        root *= self.signs[:, None]
        return EffectCovariance(whole.diagonal[self.sources] * self.signs**2, root, whole.weight)


@dataclass(frozen=True)
class Parents:
    """The plants to be paired, with their haplotypes along a genetic map."""

    rows: np.ndarray  # of the genotypes
    segregation: Segregation
    models: list[AlignedModel]  # in the linkage's order
    phased: bool
    approximations: list[Notice]  # why the variances are approximate
    warnings: list[Notice]

    @classmethod
    def of(
        cls,
        genotypes: Genotypes,
        rows: np.ndarray,
        models: list[AlignedModel],
        progeny: Progeny | None = None,
        cm_per_mb: float | None = None,
        map_unit: MapUnit | None = None,
    ) -> "Parents":
        """Return these rows as parents. Unless `progeny` says otherwise, inbred ones give lines and others F1s."""
        require_diploids(genotypes)
        filled = [model.predictor.filled(model.matching.calls(genotypes, rows)) for model in models]
        models = _with_absent_markers(models)
        used = np.flatnonzero(np.any([model.signs for model in models], axis=0))
        maps = [(genotypes.markers, np.where(used < len(genotypes.markers), used, -1))]
        maps += [(model.markers, np.where(model.signs, model.sources, -1)[used]) for model in models]
        linkage, approximations = _linkage(maps, cm_per_mb, map_unit)
        columns = used[linkage.order]
        models = [model.take(columns) for model in models]
        means = _training_means(models)

        in_file = columns < len(genotypes.markers)
        calls = np.ascontiguousarray(_calls(genotypes, rows, columns).T)
        heterozygous = _heterozygous(calls)
        known_phases = genotypes.phases_of(rows, columns * in_file) * heterozygous
        heterozygous_calls = int(np.count_nonzero(heterozygous))
        called = int(np.count_nonzero(calls >= 0))
        inbred = heterozygous_calls < INBRED_BELOW * called * np.mean((means * (1 - means / 2))[in_file])
        kind: Progeny = progeny or ("lines" if inbred else "f1")

        dosages, imputed = _centred_dosages(calls, means, models, filled)
        if not inbred:  # an inbred's imputed dosage near 1 only means doubt
            heterozygous |= imputed & _heterozygous(dosages + means[:, None])
        phases = linkage.guess_phases(heterozygous, known_phases, _relatives(genotypes, columns, models[0]))
        phased = int(np.count_nonzero(phases))
        unphased = (phased - np.count_nonzero(known_phases)) / max(phased, 1)
        phase_matters = not (inbred and kind == "lines")
        if unphased > NEGLIGIBLE and phase_matters:
            approximations.append(_guessed_phase(unphased))
        approximations += _unknown_calls(models, filled)
        if not inbred:
            approximations += _dominant_markers(models[0].predictor)
        warnings = []
        if inbred and progeny != "lines":
            warnings.append(_inbred_parents(heterozygous_calls / called, kind))

        segregation = Segregation(linkage, dosages, phases, kind)
        return cls(rows, segregation, models, bool(unphased <= NEGLIGIBLE), approximations, warnings)


def require_diploids(genotypes: Genotypes) -> None:
    """Refuse genotypes whose crosses cannot be predicted."""
    if genotypes.ploidy != 2:
        raise DataError(
            "not_diploid",
            "Crosses are predicted only for diploids, and these genotypes have ploidy {ploidy}.",
            ploidy=genotypes.ploidy,
        )


def _with_absent_markers(models: list[AlignedModel]) -> list[AlignedModel]:
    """Return the models with their `markers_to_impute` after the file's. Models share one of the same alleles."""
    absent = [model.markers_to_impute() for model in models]
    place_of: dict[tuple[str, str, str], int] = {}
    places = []
    for model, columns in zip(models, absent, strict=True):
        markers = model.markers.take(columns)
        keys = zip(markers.names, markers.counted, markers.other, strict=True)
        places.append([place_of.setdefault(key, len(model.signs) + len(place_of)) for key in keys])
    extended = []
    for model, columns, own in zip(models, absent, places, strict=True):
        sources = np.pad(model.sources, (0, len(place_of)))
        sources[own] = columns
        signs = np.pad(model.signs, (0, len(place_of)))
        signs[own] = 1
        extended.append(replace(model, sources=sources, signs=signs))
    return extended


def _calls(genotypes: Genotypes, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return calls as [plant, marker]. There are none at the markers that follow the file's own."""
    in_file = columns < len(genotypes.markers)
    calls = gather(genotypes.calls, rows, columns * in_file)
    calls[:, ~in_file] = MISSING
    return calls


def _centred_dosages(
    calls: np.ndarray, means: np.ndarray, models: list[AlignedModel], filled: list[Plants]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the dosages less their means, and which are imputed: each by the first model that can."""
    dosages = np.subtract(calls, means[:, None], dtype=np.float32)
    gaps = calls < 0
    dosages[gaps] = 0
    for model, plants in zip(models, filled, strict=True):
        if plants.doubts is None:
            continue
        centres = 1 + model.on_file_markers(model.predictor.panel.means - 1) - means
        own = gaps & (model.signs != 0)[:, None]
        expected = model.on_file_markers(plants.centred(dtype=np.float32)) + centres.astype(np.float32)
        np.copyto(dosages, expected.T, where=own)
        gaps &= ~own
    return dosages, (calls < 0) & ~gaps


def _training_means(models: list[AlignedModel]) -> np.ndarray:
    """Return each marker's mean dosage, in the first model that has it."""
    means = np.ones(len(models[0].signs), np.float32)
    for model in reversed(models):
        has = model.signs != 0
        means[has] = 1 + model.on_file_markers(model.predictor.panel.means - 1)[has]
    return means


def _guessed_phase(share: float) -> Notice:
    return Notice(
        "guessed_phase",
        "Phase is unknown for {share:.0%} of the parents' heterozygous calls, and was guessed. A phased "
        "VCF gives it, unless it has phase sets (PS) or was merged with another dataset.",
        share=share,
    )


def _unknown_calls(models: list[AlignedModel], parents: list[Plants]) -> list[Notice]:
    pairs = zip(models, parents, strict=True)
    unknown = 1 - min(known_share(plants, model.predictor.panel.variances).mean() for model, plants in pairs)
    if unknown <= NEGLIGIBLE:
        return []
    return [
        Notice(
            "parents_lack_calls",
            "The parents' missing calls leave {share:.0%} of their genotypes unknown, which understates the variances.",
            share=unknown,
        )
    ]


def _dominant_markers(predictor: Predictor) -> list[Notice]:
    share = _dominant_share(predictor)
    if share <= NEGLIGIBLE:
        return []
    return [
        Notice(
            "dominant_markers",
            "{share:.0%} of the markers seem dominant. They hide heterozygotes, so variances are too low.",
            share=share,
        )
    ]


def _inbred_parents(heterozygosity: float, progeny: Progeny) -> Notice:
    if progeny == "f1":
        consequence = Notice("uniform_f1", "their F1s hardly vary.")
    else:
        consequence = Notice("doubled_haploids", "the figures are for doubled haploids from each F1.")
    return Notice(
        "inbred_parents",
        "The parents are inbred ({heterozygosity:.1%} of calls are heterozygous), so {consequence}",
        heterozygosity=heterozygosity,
        consequence=consequence,
    )


def _linkage(
    maps: list[tuple[Markers, np.ndarray]], cm_per_mb: float | None, map_unit: MapUnit | None
) -> tuple[Linkage, list[Notice]]:
    """Return the linkage by the map that places the most markers, and why it is approximate.

    Each map comes with its own row for every marker, or -1.
    """
    markers, rows = max(maps, key=lambda each: np.isfinite(_places(*each)[1]).sum())
    if not cm_per_mb:
        markers = on_genetic_map(markers)
    chromosomes, positions = _places(markers, rows)
    approximations = []
    unplaced = np.isnan(positions).mean()
    if unplaced > NEGLIGIBLE:
        approximations.append(
            Notice(
                "unmapped_markers",
                "{share:.0%} of the markers have no place on a map, and are taken as unlinked. That usually "
                "understates {column}. Upload the genotypes with a map.",
                share=unplaced,
                column="`variance_predicted`",
            )
        )
    if unplaced == 1:
        return Linkage.of(chromosomes, positions), approximations
    stated = markers.map_unit or map_unit
    markers = with_unit(markers, positions, map_unit, physical=bool(cm_per_mb))
    chromosomes, positions = _places(markers, rows)
    if markers.map_unit == "cM":
        if cm_per_mb:
            raise DataError("map_is_genetic", "The map's positions are cM already. Leave `cm_per_mb` unset.")
        if not stated:
            approximations.append(
                Notice("map_read_as_cm", "The map names no unit, and is read as cM. If it is in Mb, set `cm_per_mb`.")
            )
        return Linkage.of(chromosomes, positions), approximations
    rate = cm_per_mb or 1
    approximations.append(
        Notice(
            "physical_map",
            "The map is taken to be in {unit}, and read at {rate:g} cM per Mb (`cm_per_mb`).",
            unit=markers.map_unit,
            rate=rate,
        )
    )
    return Linkage.of(chromosomes, positions * rate / BASE_PAIRS_IN["Mb"]), approximations


def _places(markers: Markers, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return chromosomes and positions, with NaN off the map. A chromosome whose markers are all at 0 has none."""
    chromosomes = np.array(markers.chromosomes)[rows]
    positions = markers.positions[rows]
    placed = (rows >= 0) & markers.on_chromosomes[rows]
    return chromosomes, np.where(placed & np.isin(chromosomes, chromosomes[positions > 0]), positions, np.nan)


def _dominant_share(predictor: Predictor) -> float:
    """Return the share of common markers that are never heterozygous, in training plants outbred at the rest."""
    calls = predictor.training.calls
    common = np.flatnonzero(np.abs(predictor.panel.means - 1) < COMMON_DOSAGE)
    shares = _heterozygous(gather(calls, _spread(len(calls)), common)).mean(axis=0)
    return float(np.mean(shares == 0)) if shares.any() and shares[shares > 0].mean() > OUTBRED else 0.0


def _heterozygous(calls: np.ndarray) -> np.ndarray:
    """Which diploid dosages are nearest to one copy."""
    return (calls > 0.5) & (calls < 1.5)


def _relatives(genotypes: Genotypes, columns: np.ndarray, model: AlignedModel) -> np.ndarray:
    """Return the centred calls of some candidates and training plants, as [place, plant]."""
    training = model.predictor.training_set.plants
    calls = _calls(genotypes, _spread(len(genotypes.samples)), columns).astype(np.float32)
    called = calls >= 0
    calls -= (calls * called).sum(axis=0) / np.maximum(called.sum(axis=0), 1)
    return np.vstack(
        [calls * called, model.on_file_markers(training.take(_spread(len(training))).centred(dtype=np.float32))]
    ).T


def _spread(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, MOST_RELATIVES)).astype(int)
