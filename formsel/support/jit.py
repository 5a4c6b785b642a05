"""Compiles loops with numba. It is slow to import, so whatever needs it is imported late."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    jit = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        jit.enable_caching()
    return cast(Function, jit)
