"""The three questions that a validation can answer."""

from typing import Literal

from pydantic import BaseModel, Field

Question = Literal["new_plants", "untested_environments", "next_year"]

IN_WORDS: dict[Question, str] = {
    "new_plants": "New plants: each was predicted with none of its own records.",
    "untested_environments": "Tested plants at an untested site: each was predicted there with its records elsewhere.",
    "next_year": "Next year: each year was predicted from the years before it.",
}


class Validated(BaseModel):
    """What the figures of a validation measure."""

    question: Question
    description: str
    held_out_sets: int
    tested_share: float = Field(description="Of the held-out values, the share whose plant had a record in training")
