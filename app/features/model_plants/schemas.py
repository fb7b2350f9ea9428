from pydantic import BaseModel, Field

from models.prediction.predictions import InEnvironments


class TrainingPlant(BaseModel):
    id: str | None = Field(description="Null in the oldest models, which kept no IDs")
    value: float = Field(description="What the plant itself will show, on the trait's scale")
    breeding_value: float = Field(description="The additive part, as a deviation from the training mean")
    reliability: float = Field(description="Of the breeding value, from 0 to 1")
    genotyped: bool
    records: int | None = Field(description="How many it had. Null in models of release 0.1.0")


class TrainingPlantInEnvironments(InEnvironments, TrainingPlant):
    pass
