PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
# The relay, the command line, the API, the console's routes and MCP.
LOWEST_TESTS := tests/relay/test_odd_http.py tests/relay/test_reaching.py tests/relay/test_upstream_client.py \
	tests/project/test_cli.py tests/console/test_guards.py tests/recovery/test_mcp.py

.PHONY: serve test lowest check format bench tools

serve: .venv/installed  ## Run the proxy. Flags go in ARGS.
	$(BIN)/standfast serve $(ARGS)

test: .venv/installed-dev tools  ## Run the tests. pytest's flags go in ARGS.
	$(BIN)/pytest -q -n auto --maxprocesses 4 $(ARGS)

lowest: .venv/installed-dev  ## Try the oldest versions that pyproject.toml allows.
	rm -rf $(LOWEST)
	$(BIN)/uv venv --quiet --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python $(LOWEST) aiohttp hypothesis playwright pytest pytest-asyncio pytest-timeout
	$(LOWEST)/bin/pytest -q $(LOWEST_TESTS)

check: .venv/installed-dev  ## Lint, types and import rules.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix --select I .
	$(BIN)/ruff format .

bench: .venv/installed-dev  ## Measure beside other proxies. See docs/measurements.md.
	$(BIN)/python -m tests.benchmarks $(ARGS)

tools: .venv/installed-dev
	tests/tools/install.sh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "standfast needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/installed
