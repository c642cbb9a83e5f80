PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SEEDS ?= 1000-1059

.PHONY: demo test quick monkey lint gauntlet gauntlet-cases gauntlet-seeds gauntlet-hour recordings bench docs clean system-packages

demo: $(VENV)/.demo
	@$(BIN)/mysqltop demo $(INCIDENT)

test: lint system-packages
	$(BIN)/pytest -n 4 --dist loadgroup

quick: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --dist loadgroup -m "not server and not slow" --ignore tests/tui

monkey: $(VENV)/.dev system-packages
	MONKEY_INPUTS=$(or $(INPUTS),10000) MONKEY_SEED=$(or $(SEED),1) $(BIN)/pytest -qs tests/tui/test_monkey.py -k the_monkey

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# One after another, since each measures time, and all three even if one fails.
gauntlet:
	@$(MAKE) --keep-going --jobs=1 gauntlet-cases gauntlet-seeds gauntlet-hour

gauntlet-cases: $(VENV)/.dev system-packages
	$(BIN)/python -m tests.gauntlet --variants-once --retry $(ARGS)

gauntlet-seeds: $(VENV)/.dev system-packages
	$(BIN)/python -m tests.gauntlet.record --seeds $(SEEDS) --brief --into build/gauntlet

gauntlet-hour: $(VENV)/.dev system-packages
	$(BIN)/python -m tests.gauntlet.record --hour 6 --into build/gauntlet

recordings: $(VENV)/.dev system-packages
	$(BIN)/python -m tests.gauntlet.record $(ARGS)

bench: $(VENV)/.dev system-packages
	$(BIN)/python -m tests.benchmarks $(ARGS)

docs: $(VENV)/.dev
	$(BIN)/mysqltop advisors --markdown > docs/advisors.md
	$(BIN)/python -m tests.api.reference > docs/api.md

clean:
	rm -rf $(VENV) build *.egg-info

system-packages:
	@sh .ci/system-packages.sh

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mysqltop needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo $(VENV)/.dev: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
