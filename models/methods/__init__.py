"""The registry of methods. The API's schema and the contract tests derive from it."""

from typing import Annotated

from pydantic import Field

from models.methods.elm import Elm
from models.methods.gblup import Gblup

GenomicMethod = Annotated[Gblup | Elm, Field(discriminator="name")]

BASELINE = Gblup()
RECOMMENDED: list[GenomicMethod] = [Gblup(), Elm()]
