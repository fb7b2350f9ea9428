from pydantic import Field

from app.features.datasets.schemas import Name
from app.http.views import examples
from models.genotypes.alignment import AlleleSettings
from models.imputation.completion import ImputationReport


class ImputationRequest(AlleleSettings):
    model_config = examples({"genotypes": "ds_0651f3c2a47e10b3c9d2"})

    genotypes: str = Field(description="The dataset whose gaps are filled")
    reference: str | None = Field(
        None, description="Genotypes to learn from, whose markers the result gains. Unset: the dataset's own plants"
    )
    name: Name = None
    seed: int = Field(0, ge=0, description="It picks the calls that are hidden. The dosages do not depend on it")


class ImputationResult(ImputationReport):
    dataset_id: str = Field(description="The genotypes with expected dosages, never whole numbers, in their gaps")
