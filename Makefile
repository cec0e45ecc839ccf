PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo quick test model lint bench chaos compiled

# Tests start thousands of processes, which must not each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo/run.py

# The SQL on all three databases, except under load, and the driver's main parts with each test on one of them.
QUICK = tests/sql $(addprefix --ignore tests/sql/,test_concurrency.py test_ties_in_races.py test_cost.py) tests/model \
	$(addprefix tests/install/,test_fresh.py test_sources.py test_retired.py) \
	tests/library tests/web tests/test_docs.py tests/processes/test_running.py tests/processes/test_batch_commands.py
quick: compiled
	$(BIN)/pytest -q -n 3 -m 'not slow' --spread --model-examples 4 --backlog 3000 $(QUICK) $(ARGS)

# Many tests wait for other processes, so there are more runners than cores.
test: compiled examples/node/node_modules
	$(BIN)/pytest -q -n 5 $(or $(ARGS),-m 'not slow')

# Random programs against the reference model, for a minute on each database in each mode unless ARGS says otherwise.
model: compiled
	$(BIN)/pytest -q -n 2 --timeout 0 tests/model/test_programs.py tests/model/test_copies.py $(or $(ARGS),--model-seconds 60)

compiled: $(VENV)/ready
	$(BIN)/python -m compileall -q pysqlq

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
