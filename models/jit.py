"""How Numba functions are compiled."""

from numba import njit

# Called from Python. The cache notices only changes to a kernel's own file; `models.bayes.iteration` gets round that.
kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

# Called from kernels. Were it not inlined, a fresh kernel and a cached one would run copies that round differently.
part = njit(fastmath=True, error_model="numpy", forceinline=True)
