PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint .ci/constraints.txt

# A sourced ROS 2 supplies rclpy and is never replaced. Without one, wheels do.
comma := ,
ROS := $(if $(ROS_DISTRO),,ros$(comma))

.PHONY: run test lint coverage setup

run: .venv/has-run
	$(BIN)/foal learn walk $(ARGS)

# Live tests want the computer to themselves. With ARGS, pytest gets those alone.
test: .venv/has-test
ifdef ARGS
	$(BIN)/pytest $(ARGS)
else
	$(BIN)/pytest --ignore test/live --numprocesses auto --maxprocesses 4 --dist worksteal
	$(BIN)/pytest test/live
endif

lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled code cannot be traced, so the guard's own tests run without numba.
coverage: .venv/has-test
	NUMBA_DISABLE_JIT=1 $(BIN)/coverage run -m pytest -q test/test_guard.py -k "power or rejected or name"
	$(BIN)/coverage run --append -m pytest -q test/test_driver.py test/test_interlocks.py \
		test/test_executor.py test/test_watchdog.py test/test_pen.py test/test_unattended.py
	$(BIN)/coverage report

setup: .venv/has-all

$(BIN)/pip:
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) .venv

.venv/has-run: EXTRAS :=
.venv/has-test: EXTRAS := test,unitree,import
.venv/has-lint: EXTRAS := lint
.venv/has-all: EXTRAS := test,unitree,import,lint,benchmarks

.venv/has-%: setup.cfg | $(BIN)/pip
	$(PIP) --editable ".$(if $(ROS)$(EXTRAS),[$(patsubst %$(comma),%,$(ROS)$(EXTRAS))])"
	touch $@
