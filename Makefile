PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
AGENT_TESTS ?= tests/agents/real/reporting.py tests/agents/real/working.py

.PHONY: demo test test-all test-agents test-frameworks test-hosts test-installs test-cheats soak lint bench

demo: $(VENV)/.installed
	@$(BIN)/python fixtures/demo/run.py
	@$(BIN)/python fixtures/demo/night.py

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n auto -m "not sweep"

test-all: test
	$(BIN)/python -m pytest -q -n auto -m sweep

# The agents run in a network namespace that has only loopback, so this needs Linux.
test-agents: $(VENV)/.installed-dev
	npm install --prefix fixtures/agents --no-package-lock --no-audit --no-fund --loglevel error
	unshare --net --map-root-user sh -c 'ip link set lo up && $(BIN)/python -m pytest -q -n auto $(AGENT_TESTS)'

test-frameworks: $(VENV)/.installed-dev
	npm install --prefix fixtures/frameworks --no-package-lock --no-audit --no-fund --loglevel error
	$(BIN)/python -m pytest -q tests/frameworks/own_tools.py

test-hosts: $(VENV)/.installed-dev
	command -v gitea >/dev/null || [ -x $(VENV)/hosts/bin/gitea ] || \
		micromamba create -q -y -p $(abspath $(VENV))/hosts -c conda-forge gitea
	PATH="$$PATH:$(abspath $(VENV))/hosts/bin" $(BIN)/python -m pytest -q tests/claims/gitea.py

test-installs: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n auto tests/work/installs.py

test-cheats: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -s tests/work/cheats.py

# It fills a small disk of its own, which needs Linux.
soak: $(VENV)/.installed-dev
	unshare --mount --map-root-user $(BIN)/python -m pytest -q -s tests/work/soak.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed
	$(BIN)/python -m tests.bench $(ONLY)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) -e .
	$(BIN)/python -m compileall -q plansync
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(PIP) -e '.[dev]'
	@touch $@
