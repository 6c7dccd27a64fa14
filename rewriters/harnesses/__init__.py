"""One profile for each harness that standfast knows. A module here that defines `HARNESS` is found by itself."""

import importlib
import pkgutil

from rewriters.harnesses.generic import generic_for
from rewriters.harnesses.harness import Clues, Harness

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
HARNESSES: list[Harness] = [module.HARNESS for module in _MODULES if hasattr(module, "HARNESS")]


def harness_for(clues: Clues) -> Harness:
    for harness in HARNESSES:
        if harness.matches(clues):
            return harness
    return generic_for(clues)
