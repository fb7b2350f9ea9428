from pydantic import Field

from app.http.views import examples
from models.base.notices import NoticeText, Warned
from models.trials.adjustment import Components
from models.trials.design import Design
from models.trials.evaluations import Columns, Scoring


class AdjustmentRequest(Scoring, Design):
    model_config = examples(
        {"phenotypes": "ds_0651f3c2b80a4471e05f", "trait": "rust", "random": ["id", "row"]},
        {
            "phenotypes": "ds_0651f3c2b80a4471e05f",
            "trait": ["may", "june", "august"],
            "combine": "audpc",
            "days": [0, 30, 90],
            "fixed": ["row"],
        },
    )

    phenotypes: str = Field(description="A dataset's ID")
    trait: Columns

    @property
    def columns(self) -> list[str]:
        """The trait's columns, as a list even if there is one."""
        return [self.trait] if isinstance(self.trait, str) else self.trait


class AdjustmentResult(Components, Warned):
    dataset_id: str = Field(description="Phenotypes with a plant a row, whose weights a training uses")
    column: str = Field(description="Its column of adjusted values")
    weight_column: str
    plants: int
    records: int = Field(description="Those fitted, after any evaluations were combined")
    warnings: list[NoticeText]
