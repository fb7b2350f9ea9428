"""The ensemble across environments or traits.

Its joint members are BLUP on the kinship and on a Gaussian kernel. The others take one value a plant, so they are
fitted along directions: the leading factors of the environments' genetic covariance, or each trait. A plant's value
along one is estimated from all of its cells. Inner folds of whole plants weigh all members along each direction, and
the joint ones for what the directions leave.

That predicts new plants. A tested plant starts from the joint members' BLUP, which has its own merit. To that is added
what the ensemble adds in the plant's inner fold, as far as its records have not shown it already. So trees that have
learned a plant's records by heart do not count them twice.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.base.errors import DataError
from models.numerics.cost import FLOPS, Cost, Sizes
from models.numerics.levels import representatives
from models.numerics.threads import blocks, in_parallel
from models.numerics.tiny import TINY
from models.training.columns import keeping_plants_whole
from models.training.contract import Fit, Method, Training
from models.training.ensemble_fit import EnsembleReport, JointEnsembleFit
from models.training.own_merit import OwnMerit
from models.training.shrunken_blup import BANDWIDTH, KernelBlup, ShrunkenBlup
from models.validation.splits import Split
from models.validation.stacking import stacking_weights, stretch_factor

MOST_WITH_KERNEL = 8000  # plants; above it the kernel takes too much memory
MOST_FACTORS = 3
LEAST_SHARE = 0.2  # of the genetic variance, for a factor after the first
FEWEST_PLANTS = 20  # along a direction. With fewer, the joint members stand alone
LEAST_WEIGHT = 0.1  # of the most. A plant whose cells tell less of a direction is left out of it
UNPREDICTED = 0.6  # the share of the genetic variance that a new plant's prediction usually misses
EVEN_ERROR = 0.3  # of a direction's genetic variance: added to each value's error, since no member fits all of it
ENTRIES_AT_ONCE = 2**21


@dataclass(frozen=True)
class Direction:
    """A combination of the columns, each in units of its standard deviation."""

    axis: np.ndarray  # of length 1, at right angles to the other directions'
    variance: float  # genetic
    values: np.ndarray  # each plant's
    weights: np.ndarray  # 0 for a plant that is left out

    def training(self, by_plant: Training, rows: np.ndarray) -> Training:
        """Return the training of those among these plants that have a value."""
        rows = rows[self.weights[rows] > 0]
        observations = replace(by_plant.observations, value=self.values, weight=self.weights)
        return replace(by_plant, observations=observations).take(rows, final=by_plant.final)

    def can_train(self, rows: np.ndarray) -> bool:
        """Return whether enough of these plants have a value, and the values vary."""
        values = self.values[rows][self.weights[rows] > 0]
        return len(values) >= FEWEST_PLANTS and bool(np.ptp(values) > 0)


@dataclass(frozen=True)
class Stack:
    """The members' weights along a direction, with the joint ones first."""

    weights: np.ndarray
    stretch: float
    bayes_share: float  # of the marker effects. The rest is the kinship's
    held_out: np.ndarray  # each plant's prediction from its inner fold


@dataclass(frozen=True)
class Ensemble:
    """Its columns are those that have a cell. Values are deviations from their means, in standard deviations."""

    training: Training
    members: list[Method]  # that take one value a plant. The first has additive effects
    quick_members: list[Method]  # the same, for inner folds

    def fit(self, slim: Callable[[Fit], Fit]) -> JointEnsembleFit:
        """Return the fit. `slim` drops what a member's fit does not need to predict."""
        kinship = self._kinship
        units = kinship.units
        mixings = [self._mixing(place) for place in range(len(self._joint))]
        fits, loadings, effects = self._fit_members(slim)
        kernel = self._joint[-1]
        parts = list(zip(self._joint, mixings, strict=True))
        plants = self.training.genotyped
        as_new = JointEnsembleFit(
            intercepts=kinship.means + sum((each.intercepts - kinship.means) @ mixing for each, mixing in parts),
            additive=np.sum([each.additive @ mixing for each, mixing in parts], axis=0),
            rate=kernel.rate if isinstance(kernel, KernelBlup) else 0.0,
            duals=kernel.duals @ mixings[-1] if isinstance(kernel, KernelBlup) else np.zeros((0, len(units))),
            fits=fits,
            loadings=loadings * units,
            own_merit=OwnMerit(plants, np.zeros((len(plants), len(units))), 0.0),
            effects=effects,
            report=self._report(),
        )
        own_merit = OwnMerit.of(plants, self._tested() - as_new.as_new(plants))
        return replace(as_new, own_merit=own_merit).combined(kinship.widening.T)

    @cached_property
    def _kinship(self) -> ShrunkenBlup:
        return ShrunkenBlup(self.training.during(0, 0.1))

    @cached_property
    def _joint(self) -> list[ShrunkenBlup]:
        has_kernel = len(self.training.genotyped) <= MOST_WITH_KERNEL
        return [self._kinship, *([KernelBlup.of(self.training.during(0.1, 0.2))] if has_kernel else [])]

    @cached_property
    def _values(self) -> np.ndarray:
        """[plant, column], less the covariates' effects, and 0 in an empty cell."""
        kinship = self._kinship
        cells = self.training.observations
        deviations = cells.value - cells.covariates @ kinship.covariate_effects - kinship.means[kinship.column]
        values = np.zeros(kinship.weights.shape)
        values[cells.plant, kinship.column] = deviations
        return values / kinship.units

    def _standard(self, covariance: np.ndarray) -> np.ndarray:
        return covariance / np.outer(self._kinship.units, self._kinship.units)

    def _within_plants(self, genetic: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of plants, with a [column, cell] matrix T for each, where TT' is the precision of its cells.

        Their covariance is this much of the genetic one, their own merit's and the residual's. An empty cell has zeros.
        """
        kinship = self._kinship
        shared = genetic + self._standard(kinship.own_covariance)
        residual = self._standard(kinship.covariances["residual"])
        for rows in blocks(len(kinship.weights), ENTRIES_AT_ONCE // shared.size + 1):
            roots = np.sqrt(kinship.weights[rows])
            scales = roots[:, :, None] * roots[:, None, :]
            factors = np.linalg.cholesky(np.where(scales > 0, scales * shared + residual, np.eye(len(shared))))
            yield rows, roots[:, :, None] * np.linalg.inv(factors).mT

    @cached_property
    def _genetic(self) -> np.ndarray:
        return self._standard(self._kinship.genetic)

    @cached_property
    def _directions(self) -> list[Direction]:
        if self._kinship.among_traits:
            return [self._direction(axis) for axis in np.eye(len(self._genetic))]
        variances, axes = np.linalg.eigh(self._genetic)
        count = np.clip(np.sum(variances >= LEAST_SHARE * variances.sum()), 1, MOST_FACTORS)
        return [self._direction(axis) for axis in axes.T[::-1][:count]]

    def _direction(self, axis: np.ndarray) -> Direction:
        """Each plant's value is by generalised least squares, with the rest of the genetic covariance as noise."""
        variance = float(axis @ self._genetic @ axis)
        slopes = self._genetic @ axis / variance
        noise = self._within_plants(self._genetic - variance * np.outer(slopes, slopes))
        pulls = np.vstack([np.matvec(roots, slopes @ roots) for _, roots in noise])
        precisions = np.maximum(pulls @ slopes, TINY)
        weights = 1 / (1 / precisions + EVEN_ERROR * variance)
        weights *= weights >= LEAST_WEIGHT * weights.max()
        values = np.where(weights > 0, np.vecdot(pulls, self._values) / precisions, 0)
        return Direction(axis, variance, values, weights / weights[weights > 0].mean())

    @cached_property
    def _by_plant(self) -> Training:
        """With a row for each plant, and no values yet."""
        training = keeping_plants_whole(self.training)
        assert training.groups is not None
        plants = training.genotyped
        return Training.plain(
            plants,
            np.zeros(len(plants)),
            known_markers=training.known_markers,
            groups=training.groups[representatives(training.observations.plant)],
            seed=training.seed,
            final=training.final,
            progress=training.progress,
        )

    @cached_property
    def _inner(self) -> tuple[list[Split], np.ndarray]:
        """The inner folds that could be fitted, and the joint members' predictions as [member, plant, column]."""
        splits = []
        predicted = np.zeros((len(self._joint), *self._values.shape))
        training = self.training.during(0.2, 0.3)
        for split in self._by_plant.inner_splits(5):
            fold = training.take(np.flatnonzero(np.isin(training.observations.plant, split.train)))
            with suppress(DataError):  # too few plants for the covariates
                predicted[:, split.test] = [self._held_out(each.in_fold(fold), split) for each in self._joint]
                splits.append(split)
        return splits, predicted

    def _held_out(self, fold: ShrunkenBlup, split: Split) -> np.ndarray:
        """A column that the fold lacks is predicted at its mean."""
        kinship = self._kinship
        kept = fold.present[kinship.present]
        deviations = np.zeros((len(split.test), len(kept)))
        deviations[:, kept] = fold.predict(self.training.genotyped.take(split.test)) - kinship.means[kept]
        return deviations / kinship.units

    @cached_property
    def _was_held_out(self) -> np.ndarray:
        tested = [row for split in self._inner[0] for row in split.test]
        return np.isin(np.arange(len(self._values)), tested)

    @cached_property
    def _joint_weights(self) -> np.ndarray:
        """The joint members' weights, from their errors in all cells. A plant's errors are first made independent."""
        errors = (self._inner[1] - self._values).transpose(1, 0, 2)
        roots = self._within_plants(UNPREDICTED * self._genetic)
        whitened = np.vstack([errors[rows] @ root for rows, root in roots]).transpose(0, 2, 1)
        counted = whitened[(self._kinship.weights > 0) & self._was_held_out[:, None]]
        return stacking_weights(counted, np.ones(len(counted)))

    @cached_property
    def _stacks(self) -> list[Stack]:
        shares = np.linspace(0.3, 0.75, len(self._directions) + 1)
        steps = zip(self._directions, shares, shares[1:], strict=False)
        return [self._stack(direction, self._by_plant.during(start, end)) for direction, start, end in steps]

    def _stack(self, direction: Direction, by_plant: Training) -> Stack:
        joint = (self._inner[1] @ direction.axis).T
        others = self._members_held_out(direction, by_plant)
        if others is None:
            weights = np.append(self._joint_weights, np.zeros(len(self.members)))
            return Stack(weights, 1.0, 0.0, joint @ self._joint_weights)
        predicted = np.hstack([joint, others])
        rows = np.flatnonzero(self._was_held_out & (direction.weights > 0))
        errors = predicted[rows] - direction.values[rows, None]
        weights = stacking_weights(errors, direction.weights[rows])
        stretch = stretch_factor(predicted[rows] @ weights, direction.values[rows], direction.weights[rows])
        bayes_share = stacking_weights(errors[:, [0, len(self._joint)]], direction.weights[rows])[1]
        return Stack(weights, stretch, float(bayes_share), stretch * predicted @ weights)

    def _members_held_out(self, direction: Direction, by_plant: Training) -> np.ndarray | None:
        """[plant, member] predictions from the inner folds, or None if there are too few plants to tell."""
        splits = self._inner[0]
        if not splits or not all(direction.can_train(split.train) for split in splits):
            return None
        predicted = np.zeros((len(by_plant), len(self.members)))

        def predict(number: int) -> None:
            split = splits[number]
            turn = replace(by_plant.during(number / len(splits), (number + 1) / len(splits)), final=False)
            fold = direction.training(turn, split.train)
            plants = by_plant.genotyped.take(split.test)
            predicted[split.test] = np.column_stack([each.held_out(fold, plants) for each in self.quick_members])

        try:
            in_parallel(predict, range(len(splits)))
        except DataError:  # too few plants for the known markers
            return None
        return predicted

    def _mixing(self, place: int) -> np.ndarray:
        """The matrix that turns a joint member's deviations into its part of the ensemble's, in the trait's units."""
        usual = self._joint_weights[place]
        mixing = usual * np.eye(len(self._genetic))
        for direction, stack in zip(self._directions, self._stacks, strict=True):
            mixing += (stack.stretch * stack.weights[place] - usual) * np.outer(direction.axis, direction.axis)
        return mixing * self._kinship.units / self._kinship.units[:, None]

    def _fit_members(self, slim: Callable[[Fit], Fit]) -> tuple[list[Fit], np.ndarray, np.ndarray]:
        """The fits that count, their [fit, column] loadings, and the linear members' marker effects."""
        units = self._kinship.units
        by_plant = self._by_plant.during(0.75, 1)
        chosen = [
            (direction, stack, place)
            for direction, stack in zip(self._directions, self._stacks, strict=True)
            for place, weight in enumerate(stack.weights[len(self._joint) :])
            if weight > 0 or (place == 0 and stack.bayes_share > 0)
        ]
        everyone = np.arange(len(by_plant))
        fits = in_parallel(lambda each: slim(self.members[each[2]].fit(each[0].training(by_plant, everyone))), chosen)
        loadings = np.zeros((len(fits), len(units)))
        effects = self._kinship.additive / units
        for row, (direction, stack, place) in enumerate(chosen):
            loadings[row] = stack.stretch * stack.weights[len(self._joint) + place] * direction.axis
            if place == 0:
                difference = fits[row].marker_effects()["effect"] - effects @ direction.axis
                effects += stack.bayes_share * np.outer(difference, direction.axis)
        return fits, loadings, effects * units

    def _tested(self) -> np.ndarray:
        """The training plants' values as tested plants, in the trait's units."""
        plants = self.training.genotyped
        blups = [each.predict(plants) + each.own_merits for each in self._joint]
        joint = np.tensordot(self._joint_weights, self._inner[1], 1)
        stacks = zip(self._directions, self._stacks, strict=True)
        added = np.sum([np.outer(stack.held_out - joint @ each.axis, each.axis) for each, stack in stacks], axis=0)
        unknown = UNPREDICTED * self._genetic
        pulls = [np.matvec(roots, np.vecmat(added[rows], roots)) for rows, roots in self._within_plants(unknown)]
        shown = np.vstack(pulls) @ (unknown + self._standard(self._kinship.own_covariance))
        return np.tensordot(self._joint_weights, blups, 1) + (added - shown) * self._kinship.units

    def _report(self) -> EnsembleReport:
        kinship = self._kinship
        joint = [{"method": "gblup", "parameters": {}}, {"method": "rkhs", "parameters": {"bandwidth": BANDWIDTH}}]
        renamed = {"gblup": "dominance"}  # which is all that it adds to the joint one
        others = [
            {
                "method": renamed.get(each.name, each.name),
                "parameters": each.model_dump(exclude={"name"}, exclude_none=True),
            }
            for each in self.members
        ]
        weights = np.array([stack.weights for stack in self._stacks])
        additive_weights = np.zeros_like(weights)
        additive_weights[:, len(self._joint)] = [stack.bayes_share for stack in self._stacks]
        additive_weights[:, 0] = 1 - additive_weights.sum(axis=1)
        genetic = kinship.genetic + kinship.known_covariance
        return EnsembleReport(
            members=[*joint[: len(self._joint)], *others],
            weights=weights,
            additive_weights=additive_weights,
            stretches=np.array([stack.stretch for stack in self._stacks]),
            loadings=np.array([np.sqrt(each.variance) * each.axis for each in self._directions]) * kinship.units,
            genetic=genetic,
            total=genetic + kinship.own_covariance + kinship.covariances["residual"] * kinship.model.sizes[-1],
            converged=all(each.solution.converged for each in self._joint),
        )


def joint_members_cost(sizes: Sizes) -> Cost:
    """Return the cost of the joint members: a hundred products with each kinship, and each plant's small matrices."""
    n = sizes.samples
    c = sizes.columns
    has_kernel = n <= MOST_WITH_KERNEL
    seconds = 100 * (2e-4 + n**2 * (c + 20) / FLOPS + n * c**2 * (5e-9 + c / FLOPS))
    return Cost((1 + has_kernel) * seconds, (8 + 20 * has_kernel) * n**2 + 16 * n * c**2)
