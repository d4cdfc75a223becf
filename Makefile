# `make example` and `make test` each set up everything they need.

PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint benchmark

example: .venv/driver.stamp
	mkdir -p build
	$(BIN)/amdgpu-driver -O3 --offload-arch=gfx90a --offload-arch=gfx1100 --offload-arch=amdgcnspirv \
		-c examples/saxpy.hip -o build/saxpy.o
	$(BIN)/amdgpu-driver inspect build/saxpy.o

test: .venv/dev.stamp
	$(BIN)/python -m compileall -q amdgpu_driver
	$(BIN)/amdgpu-driver toolchain install
	$(BIN)/python -m pytest -n auto --dist worksteal

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/dev.stamp
	$(BIN)/python -m compileall -q amdgpu_driver
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip

.venv/driver.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
