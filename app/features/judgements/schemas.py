from pydantic import Field

from app.http.views import examples
from models.base.notices import NoticeText, Warned
from models.base.parameters import Parameters
from models.trials.design import Design
from models.trials.evaluations import Columns
from models.validation.judgement import RealisedAccuracy


class JudgementRequest(Parameters):
    model_config = examples({"model": "model_0651f3c31d9a52c07e41", "phenotypes": "ds_0651f3c2b80a4471e05f"})

    model: str = Field(description="A model's ID or alias")
    phenotypes: str = Field(description="A dataset's ID: the scores that came later")
    predictions: list[str] | None = Field(None, min_length=1, max_length=1000, description="Unset: all that were kept")
    column: Columns | None = Field(None, description="Of scores, on the same scale. Unset: as in training")
    classes: dict[str, float] | None = Field(
        None, max_length=200, description="The score of each class. Unset: as in training", examples=[{"R": 1, "S": 3}]
    )
    days: list[float] | None = Field(None, description="For `audpc` over several columns: the day of each, this time")
    date_column: str | None = Field(None, description="For a table with an evaluation a row. Unset: as in training")
    plot_columns: list[str] | None = Field(None, description="Those that tell plots apart. Unset: as in training")
    weight_column: str | None = Field(None, description="Each row's inverse error variance. Unset: as in training")
    allow_unequal_evaluations: bool = Field(False, description="Combine scores though some plots were scored less")
    allow_outliers: bool = Field(False, description="Accept a score that lies far from all others")
    design: Design | None = Field(None, description="For plot-level records")
    environment_column: str | None = Field(
        None, description="Judge within each of its labels. Unset: as in training, if the table has that column"
    )
    aliases: str | None = Field(None, description="A dataset of aliases, for plants scored under another name")


class JudgementResult(RealisedAccuracy, Warned):
    model_id: str
    expected_ability: float | None = Field(description="What validation promised when the model was trained")
    training_plants: int = Field(description="Predicted and scored, but left out since the model was trained on them")
    without_scores: int
    environments: dict[str, RealisedAccuracy] | None = Field(
        None, description="Within each, if they were judged apart. The other figures are then their means"
    )
    warnings: list[NoticeText]
