"""Errors as clients read them: RFC 9457 problems."""

from http import HTTPStatus

from pydantic import BaseModel, Field


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, the place and the remedy")

    @classmethod
    def of(cls, status: int, detail: str) -> "Problem":
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail)


class Refusal(Exception):
    """A request that cannot be met for a reason other than its data, which raise a DataError."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.problem = Problem.of(status, detail)
