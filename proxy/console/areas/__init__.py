"""The console's areas. Each module of this folder has an `area`, and is served without being listed."""

from importlib import import_module
from pkgutil import iter_modules

from proxy.console.area import Area

_AREAS: list[Area] = [import_module(f"{__name__}.{module.name}").area for module in iter_modules(__path__)]

PAGES = {path: page for area in _AREAS for path, page in area.pages.items()}
CHANGES = {path: change for area in _AREAS for path, change in area.changes.items()}
DOWNLOADS = {path: download for area in _AREAS for path, download in area.downloads.items()}
