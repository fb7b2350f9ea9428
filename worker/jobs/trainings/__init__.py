"""A training: plan the fits, run them side by side, then compare the methods and store their models.

One on several traits has steps of its own, with the same plan.
"""

from app.features.trainings.job import TRAINING
from worker.jobs.trainings import fits, results, traits_fits, traits_results
from worker.steps import Context, Done, Plan


def start(context: Context) -> Plan:
    """Plan a training's steps."""
    return fits.plan(context.shared(traits_fits.set_up).whole if _has_traits(context) else context.shared(fits.set_up))


def fit(context: Context, method: int) -> fits.FinalFit:
    """Return one method's fit on all the plants."""
    return (traits_fits.fit if _has_traits(context) else fits.fit)(context, method)


def validate(context: Context, method: int, first: int, last: int) -> fits.HeldOutPredictions | traits_fits.TraitsFolds:
    """Return one method's held-out predictions, for the splits from `first` up to `last`."""
    return (traits_fits.validate if _has_traits(context) else fits.validate)(context, method, first, last)


def finish(context: Context) -> Done:
    """Return the leaderboard, with a stored model for each of its rows."""
    return (traits_results.finish if _has_traits(context) else results.finish)(context)


def _has_traits(context: Context) -> bool:
    return TRAINING.request_of(context.job).traits is not None
