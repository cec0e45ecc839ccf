PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench chaos

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo/run.py

# Most tests start processes and wait on them, so the code is compiled first and there are more runners than cores.
test: $(VENV)/ready examples/node/node_modules
	$(BIN)/python -m compileall -q pysqlq
	$(BIN)/pytest -q -n 4 $(or $(ARGS),-m 'not slow')

# Needs Python 3.12 or later, for Django's types.
lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/ready .venv-peers/ready benchmarks/contenders/node_modules
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(VENV)/ready
	$(BIN)/python -m tests.chaos $(ARGS)

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

# Needs Python 3.12 or later, for steady-queue.
.venv-peers/ready: benchmarks/contenders/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

%/node_modules: %/package.json
	if command -v npm >/dev/null; then cd $* && npm install --silent --no-package-lock && touch node_modules; fi
