"""The registry of methods. The API's schema and the contract tests derive from it."""

from typing import Annotated

from pydantic import Field

from models.methods.ann import Ann
from models.methods.auto import Auto
from models.methods.bayesb import BayesB
from models.methods.blasso import Blasso
from models.methods.boosting import Boosting
from models.methods.elm import Elm
from models.methods.forest import Forest
from models.methods.gblup import Gblup
from models.methods.rkhs import Rkhs

GenomicMethod = Annotated[
    Auto | Gblup | Rkhs | Elm | Ann | Blasso | BayesB | Forest | Boosting, Field(discriminator="name")
]

BASELINE = Gblup()
RECOMMENDED: list[GenomicMethod] = [Auto()]
