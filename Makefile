PYTHON ?= python3
BIN := .venv/bin
STUBS ?= proto
PARALLEL ?= --numprocesses auto --maxprocesses 4 --dist loadfile
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
TORCH := $(shell grep '^torch==' constraints.txt)
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

# The CPU build of torch is several GB smaller. It comes from pip's own sources if they have it, else from PyTorch's
# index. If neither has it, the install that follows takes the usual build.
define prepare
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --no-deps '$(TORCH)+cpu' 2>/dev/null || $(INSTALL) --no-deps --retries 1 --index-url $(TORCH_INDEX) torch || true
endef

.PHONY: demo test test-slow test-all check check-installs stubs soak

demo: .venv/demo-installed
	$(BIN)/hushwave demo

test: .venv/installed
	$(BIN)/pytest $(PARALLEL) -m 'not slow'

test-slow: .venv/installed
	$(BIN)/pytest $(PARALLEL) -m slow

test-all: test test-slow

soak: .venv/installed
	HUSHWAVE_SOAK=1 $(BIN)/pytest -s --timeout 0 tests/presence/test_detector.py tests/household/test_unattended.py tests/server/test_faults.py tests/server/test_fleet.py

check: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: .venv/installed
	PATH="$(abspath $(BIN)):$$PATH" python -m grpc_tools.protoc -I proto proto/hushwave/v1/*.proto \
		--python_out=$(STUBS) --grpc_python_out=$(STUBS) --mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet:$(STUBS)

check-installs: .venv/installed
	$(BIN)/python -m tests.installs.check

.venv/demo-installed: pyproject.toml constraints.txt
	$(prepare)
	$(INSTALL) --editable .
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(prepare)
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/demo-installed
