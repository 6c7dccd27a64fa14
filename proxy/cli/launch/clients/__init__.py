"""One adapter for each agent that `standfast run` knows. A module here that defines `CLIENT` is found by itself."""

import importlib
import pkgutil
from pathlib import PurePath

from proxy.cli.launch.clients.client import Client

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
CLIENTS: dict[str, Client] = {m.CLIENT.name: m.CLIENT for m in _MODULES if hasattr(m, "CLIENT")}


def client_for(command: str) -> Client:
    return CLIENTS.get(PurePath(command).stem.lower()) or Client()
