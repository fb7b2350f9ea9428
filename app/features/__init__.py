"""What the service offers, a folder for each feature.

A feature has `routes.py` with its `router`, and usually `schemas.py` with its requests and results. If it starts jobs,
its `job.py` declares their kind and estimates their cost.
"""

from importlib import import_module
from importlib.util import find_spec

# In the order of a season, which /docs follows. `effects` precedes `models`, whose /{id} would take /overlap.
FEATURES = (
    *("datasets", "exports", "merges", "imputations", "quality", "adjustments"),
    *("trainings", "scans", "classifications", "jobs"),
    *("model_files", "effects", "models", "model_plants", "model_aliases"),
    *("panels", "predictions", "selections", "crosses", "judgements"),
    *("brapi", "webhooks", "allowed_hosts", "keys", "session"),
)
UNVERSIONED_FEATURES = ("page", "health", "metrics")  # whose routes lie outside /v1


def declare_job_kinds() -> None:
    """Fill `app.jobs.kinds.KINDS` from every feature, without loading any routes."""
    for feature in FEATURES:
        module = f"{__name__}.{feature}.job"
        if find_spec(module):
            import_module(module)
