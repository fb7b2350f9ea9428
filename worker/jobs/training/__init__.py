"""A training: plan the fits, run them side by side, then compare the methods and store their models."""

from worker.jobs.training.fits import fit, start, validate
from worker.jobs.training.results import finish

__all__ = ["finish", "fit", "start", "validate"]
