"""Methods as breeders name them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from app.features.classifications.schemas import ClassifierRow
from app.features.trainings.schemas import LeaderboardRow

Row = LeaderboardRow | ClassifierRow

NAMES = {
    "auto": "Auto ensemble",
    "gblup": "GBLUP",
    "rkhs": "RKHS",
    "bayesb": "BayesB",
    "blasso": "Bayesian lasso",
    "ann": "Neural network",
    "elm": "ELM",
    "forest": "Random forest",
    "tree": "Decision tree",
    "fisher": "Fisher discriminant",
    "anderson": "Anderson discriminant",
    "rbf": "RBF network",
    "mlp": "MLP network",
}


def method_name(row: Row, rows: Sequence[Row], ignoring: str = "") -> str:
    """Return a row's method, with the parameters that set it apart from the other rows of that method."""
    name = NAMES.get(row.method, row.method.capitalize())
    if _is_baseline(row):
        return f"{name} ({'pooled' if isinstance(row, LeaderboardRow) and row.pooled else 'baseline'})"
    peers = [other.parameters for other in rows if other.method == row.method and not _is_baseline(other)]
    settings = [
        _setting(parameter, value)
        for parameter, value in row.parameters.items()
        if parameter != ignoring and value is not None and value is not False
        if parameter in ("dominance", "select", "search") or any(peer.get(parameter) != value for peer in peers)
    ]
    return f"{name} ({', '.join(settings)})" if settings else name


def _is_baseline(row: Row) -> bool:
    return isinstance(row, LeaderboardRow) and row.baseline


def _setting(name: str, value: Any) -> str:
    if name == "hidden":
        return " + ".join(f"{width:,}" for width in (value if isinstance(value, list) else [value])) + " neurons"
    plain = {"search": "tuned", "select": "selected markers"}.get(name, name.replace("_", " "))
    return plain if value is True or isinstance(value, dict) else f"{plain} {value}"


def method_names(rows: Sequence[Row]) -> list[str]:
    """Return a different name for each row of a leaderboard."""
    return distinct([method_name(row, rows) for row in rows])


def distinct(names: list[str]) -> list[str]:
    """Return the names, with its number after each one that is repeated.

    >>> distinct(["a", "b", "a"])
    ['a #1', 'b', 'a #3']
    """
    counts = Counter(names)
    return [f"{name} #{number}" if counts[name] > 1 else name for number, name in enumerate(names, 1)]
