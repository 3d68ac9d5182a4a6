PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: test lint bench clean

test: $(VENV)/.test
	pytest -q
	lit -sv tests/lit
	mirtool update-checks --check $$(grep -rl 'NOTE: .* mirtool update-checks' tests/lit --include='*.ll' --include='*.mir' --exclude-dir=update-checks)

lint: $(VENV)/.lint
	ruff check .
	ruff format --check .
	mypy
	lint-imports

bench: $(VENV)/.test
	python scripts/bench.py $(BENCH_FLAGS)

clean:
	rm -rf $(VENV) build dist

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra of pyproject.toml.
$(VENV)/.%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
