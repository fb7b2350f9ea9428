"""The registry of methods. The API's schema and the contract tests derive from it."""

from typing import Annotated, get_args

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

DEFAULTS: list[GenomicMethod] = [method() for method in get_args(get_args(GenomicMethod)[0])]


class PooledGblup(Gblup):
    """GBLUP on each plant's mean over environments, or on each trait alone: what modelling them has to beat."""

    models_columns = False


BASELINE = Gblup()
POOLED = PooledGblup()
RECOMMENDED: list[GenomicMethod] = [Auto()]
