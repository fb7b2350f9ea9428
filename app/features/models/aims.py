"""Which environments a request may aim a stored model at."""

import numpy as np

from app.features.models.schemas import ModelView
from models.base.errors import DataError
from models.prediction.environments import Wanted, aim_of, without_environments


def checked_aim(view: ModelView, wanted: Wanted, setting: str) -> np.ndarray:
    """Return each of the model's environments' share. `setting` is where the request gave the aim."""
    if not view.environments:
        raise without_environments(view.id, setting)
    shares = aim_of(wanted, [environment.name for environment in view.environments], view.id, setting)
    if not view.trained_with().models_columns:
        raise DataError(
            "environments_pooled",
            "{model!r} pools the environments, so it would rank plants alike for any aim. Leave out `{setting}`, or "
            "use a model of its training that tells them apart: there is always one of gblup.",
            model=view.id,
            setting=setting,
        )
    return shares
