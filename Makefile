PYTHON ?= python3
BIN := .venv/bin
STUBS ?= proto

.PHONY: demo test test-slow test-all check stubs soak

demo: .venv/installed
	$(BIN)/hushwave demo

test: .venv/installed
	$(BIN)/pytest -m 'not slow'

test-slow: .venv/installed
	$(BIN)/pytest -m slow

test-all: test test-slow

soak: .venv/installed
	HUSHWAVE_SOAK=1 $(BIN)/pytest -s --timeout 0 tests/household/test_unattended.py tests/server/test_faults.py tests/server/test_fleet.py

check: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: .venv/installed
	PATH="$(abspath $(BIN)):$$PATH" python -m grpc_tools.protoc -I proto proto/hushwave/v1/*.proto \
		--python_out=$(STUBS) --grpc_python_out=$(STUBS) --mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet:$(STUBS)

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
