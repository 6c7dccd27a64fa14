"""pyproject.toml declares every package that the product imports, and no other."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support.proxy import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
REQUIREMENTS = PROJECT["project"]["dependencies"]
BY_PYTHON_VERSION = {"OpenSSL": ["pyopenssl"], "backports": ["backports.zstd"], "compression": []}
"""Modules that this Python may lack, and whose package has another name. `compression` is part of Python 3.14."""
NAMESPACES = {
    "opentelemetry": [f"opentelemetry-{part}" for part in ("api", "sdk", "exporter-otlp-proto-http")]
}
"""Modules that many packages share, each with those of them that the product imports."""
IMPORTED_BY_OTHERS = {"python-socks": "websockets, for a SOCKS proxy", "tzdata": "zoneinfo, on Windows"}


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_modules():
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_the_declared_packages_are_those_that_are_imported():
    providers = packages_distributions() | BY_PYTHON_VERSION | NAMESPACES
    modules = set(imported_modules()) - sys.stdlib_module_names - set(PACKAGES)
    imported = {normal(name) for module in modules for name in providers.get(module, [module])}
    declared = {normal(re.match(r"[\w.-]+", requirement)[0]) for requirement in REQUIREMENTS}
    assert declared == imported | IMPORTED_BY_OTHERS.keys()


def test_every_package_has_a_lowest_version_for_make_lowest_to_try():
    assert [each for each in REQUIREMENTS if ">=" not in each.partition(";")[0]] == []
