"""Cholesky factors of C-ordered matrices, in place, on the lower triangle, in float32 or float64.

SciPy's own wrappers hold the GIL, which would stop other folds and a worker's heartbeat. ctypes releases it.
"""

import ctypes
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import cho_solve, solve_triangular


def factorise(matrix: np.ndarray) -> np.ndarray:
    """Overwrite the lower triangle of A with L, where LL' = A."""
    return _run("potrf", matrix)


def invert(factor: np.ndarray) -> np.ndarray:
    """Overwrite L with the lower triangle of A^-1."""
    return _run("potri", factor)


def invert_factor(factor: np.ndarray) -> np.ndarray:
    """Overwrite L with L^-1, which is half the work of `invert`."""
    return _run("trtri", factor, b"N")


def solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return A^-1 B, from A's factor."""
    return cho_solve((factor.T, False), right.astype(factor.dtype), check_finite=False).astype(np.float64)


def whiten(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return L^-1 B, in float64."""
    return solve_triangular(factor.astype(np.float64, copy=False), right, lower=True, check_finite=False)


def substitute(factor: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    """Return L^-1 B, or L'^-1 B, in the factor's precision. It is for many columns, beside other threads."""
    assert factor.flags.c_contiguous
    solved = np.array(right, factor.dtype, order="C")
    one = np.ones(1, factor.dtype)
    rows, columns = (ctypes.byref(ctypes.c_int(size)) for size in solved.shape)
    flags = b"R", b"U", b"T" if transposed else b"N", b"N"  # Fortran sees B' and the upper triangle L'
    routine = _routine("blas", "trsm", factor.dtype.name)
    routine(*flags, columns, rows, one.ctypes, factor.ctypes, rows, solved.ctypes, columns)
    return solved


def _run(name: str, matrix: np.ndarray, *flags: bytes) -> np.ndarray:
    assert matrix.flags.c_contiguous and matrix.flags.writeable
    size = ctypes.c_int(len(matrix))
    info = ctypes.c_int()
    routine = _routine("lapack", name, matrix.dtype.name)
    pointer = ctypes.c_void_p(matrix.ctypes.data)
    routine(b"U", *flags, ctypes.byref(size), pointer, ctypes.byref(size), ctypes.byref(info))  # Fortran's upper
    if info.value:
        raise np.linalg.LinAlgError(f"{name} failed at row {info.value}")
    return matrix


@cache
def _routine(library: str, name: str, dtype: str) -> "ctypes._CFunctionType":
    arguments = {"potrf": 5, "potri": 5, "trtri": 6, "trsm": 11}[name]
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)
    prefix = {"float32": "s", "float64": "d"}[dtype]
    return prototype(get_cython_function_address(f"scipy.linalg.cython_{library}", prefix + name))
