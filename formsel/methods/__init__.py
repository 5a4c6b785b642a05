"""The selection methods. Each is a file or a folder with one subclass of `base.Method`."""

from formsel.methods.all_in import AllIn
from formsel.methods.all_possible.method import AllPossible
from formsel.methods.auto.method import Auto
from formsel.methods.backward import Backward
from formsel.methods.base import Method
from formsel.methods.bidirectional import Bidirectional
from formsel.methods.forward import Forward
from formsel.methods.lasso.method import Lasso

METHODS: tuple[type[Method], ...] = (
    AllIn,
    Backward,
    Forward,
    Bidirectional,
    AllPossible,
    Lasso,
    Auto,
)
"""The methods that a directive may name, in the order in which `compare` lists them."""
DEFAULT: Method = Auto()
