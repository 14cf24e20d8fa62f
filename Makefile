PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: play test clients lint bounds

play: $(VENV)/player
	$(BIN)/kosumi play $(ARGS)

test: $(VENV)/developer
	$(BIN)/python -m pytest $(ARGS)

# The code of real Go clients, for tests/gtp/test_clients.py. It needs Node.js.
clients: $(VENV)/developer
	$(BIN)/python -m pip install --quiet --no-deps --requirement tests/clients/requirements.txt
	cd tests/clients && npm install --silent --no-package-lock --ignore-scripts

lint: $(VENV)/developer
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Kernels check no bounds, except here.
bounds: $(VENV)/developer
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest $(ARGS)

$(VENV)/player: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

$(VENV)/developer: $(VENV)/player
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	touch $@
