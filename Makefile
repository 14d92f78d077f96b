PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DATA ?= data
PIP = $(@D)/bin/python -m pip install --quiet --constraint constraints.txt
PEERS := .venv-peers
OLDEST := .venv-oldest
TORCH := $(shell grep '^torch==' constraints.txt)

.PHONY: setup demo test test-oldest lint bench scoreboard robustness tables reference

setup: $(READY)

demo: $(READY)
	$(BIN)/cosy train --task classify --train examples/support/train.en.jsonl \
		--test 'examples/support/test.*.jsonl' --out runs/demo --overwrite
	$(BIN)/python examples/route.py

test: $(READY)
	$(BIN)/pytest -q --numprocesses 2 --dist loadgroup

# With each library that the package needs at the oldest release that pyproject.toml allows.
test-oldest: $(READY)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --allow-existing --seed --python $(BIN)/python $(OLDEST)
	$(BIN)/python tests/oldest.py > $(OLDEST)/oldest.txt
	$(BIN)/uv pip install --quiet --python $(OLDEST) --constraint $(OLDEST)/oldest.txt --editable '.[dev]'
	$(OLDEST)/bin/pytest -q --numprocesses 2 --dist loadgroup $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/speed.py '$(DATA)' --results runs/bench $(BENCH)

scoreboard: $(READY) $(PEERS)/.ready
	PYTHONPATH=benchmarks $(BIN)/python -m scoreboard '$(DATA)' \
		--peer-python $(PEERS)/bin/python $(SCOREBOARD)

robustness: $(READY) $(PEERS)/.ready
	PYTHONPATH=benchmarks $(BIN)/python -m robustness '$(DATA)' --peer-python $(PEERS)/bin/python

# These two write the generated parts of the manual.
tables: $(READY)
	PYTHONPATH=benchmarks $(BIN)/python -m scoreboard '$(DATA)' --report

reference: $(READY)
	$(BIN)/python docs/reference.py

# On Linux the usual torch brings gigabytes of CUDA. With no GPU, take the CPU build: from pip's
# own sources if they have it, else from PyTorch's index, which uv knows.
define make-environment
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'cosy needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12' >&2; exit 1; }
	$(PYTHON) -m venv $(@D)
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then \
		echo 'No GPU: installing the CPU build of $(TORCH).'; \
		$(PIP) '$(TORCH)+cpu' 2>/dev/null || { $(PIP) uv && $(@D)/bin/uv pip install --quiet \
			--python $(@D)/bin/python --constraint constraints.txt --torch-backend cpu '$(TORCH)'; }; \
	fi
endef

$(READY): pyproject.toml constraints.txt
	$(make-environment)
	$(PIP) --editable '.[dev]'
	touch $@

$(PEERS)/.ready: benchmarks/scoreboard/requirements.txt constraints.txt
	$(make-environment)
	$(PIP) --requirement $<
	touch $@
