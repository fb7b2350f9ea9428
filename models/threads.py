"""Parallel work whose result does not depend on the number of cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

_limit: int | None = None


def limit_cores(limit: int | None) -> None:
    global _limit
    _limit = limit


def cores() -> int:
    return _limit or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def blocks(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def in_parallel(work: Callable[[slice], object], parts: Iterable[slice]) -> None:
    """Run `work`, which must release the GIL to gain, on each part."""
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(work, parts))
