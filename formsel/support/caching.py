"""A `cached_property` that takes no lock.

Python 3.11's has one lock for all the instances of a class. Threads queue for it, and a process
that forks while another thread holds it hangs. Python 3.12 removed the lock.
"""

import functools
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
