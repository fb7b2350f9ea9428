"""How Numba functions are compiled."""

from typing import Any

from numba import njit

# Called from Python. The cache notices only changes to a kernel's own file; `models.bayes.iteration` gets round that.
kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

# Called only from kernels, and cached within them.
_INTERNAL: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
part = njit(**_INTERNAL)
inlined = njit(**_INTERNAL, forceinline=True)
