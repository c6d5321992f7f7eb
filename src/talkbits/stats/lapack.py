"""Symmetric matrix routines that work in place and release the GIL, which SciPy's wrappers hold.

Matrices are C-ordered float64, and of a symmetric one only the lower triangle is read or written.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from talkbits.stats.variables import Floats


def factorise(matrix: Floats) -> None:
    """Replace a positive definite matrix by its Cholesky factor."""
    _in_place("dpotrf", matrix)


def invert_factorised(factor: Floats) -> None:
    """Replace a Cholesky factor by the inverse of the matrix that it came from."""
    _in_place("dpotri", factor)


def solve_factorised(factor: Floats, right: Floats) -> Floats:
    size, solution = len(factor), right.T.copy()
    if size:
        _call("lapack", "dpotrs", b"U", size, len(solution), factor, size, solution, size, 0)
    return solution.T


def subtract_gram(matrix: Floats, rows: Floats) -> None:
    """Subtract `rows.T @ rows`."""
    if rows.size:
        _call(
            "blas",
            "dsyrk",
            b"U",
            b"N",
            len(matrix),
            len(rows),
            -1.0,
            rows,
            len(matrix),
            1.0,
            matrix,
            len(matrix),
        )


def times_symmetric(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`."""
    size, product = len(matrix), np.empty_like(rows)
    if rows.size:
        _call("blas", "dsymm", b"L", b"U", size, len(rows), 1.0, matrix, size, rows, size, 0.0, product, size)
    return product


def _in_place(name: str, matrix: Floats) -> None:
    status = np.zeros(1, dtype=np.intc)
    if matrix.size:
        _call("lapack", name, b"U", len(matrix), matrix, len(matrix), status)
    if status[0]:
        raise np.linalg.LinAlgError("The matrix is not positive definite")


def _call(library: str, name: str, *arguments: Any) -> None:
    _routine(library, name, len(arguments))(*map(_pointer, arguments))


def _pointer(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("The array must be C-contiguous")
        return value.ctypes.data
    if isinstance(value, bytes):
        return value
    return ctypes.byref(ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int(value))


@cache
def _routine(library: str, name: str, arguments: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
