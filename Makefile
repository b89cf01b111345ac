# `make demo` and `make test` set up all that they need, in .venv.
PYTHON ?= python3
BIN := .venv/bin
# A sourced ROS 2 must not mix with the ROS wheels in .venv.
unexport ROS_DISTRO AMENT_PREFIX_PATH CMAKE_PREFIX_PATH PYTHONPATH LD_LIBRARY_PATH
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
# Without cached bytecode, each node would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
BUILD_INPUTS := setup.py requirements.txt constraints.txt $(wildcard packaging/*.py msg/*.*) \
	$(wildcard robot_io/kernel/*.h robot_io/kernel/*.cpp)

.PHONY: demo test test-long lint reference

demo: .venv/installed
	$(BIN)/robot-io demo

test: .venv/test-tools
	$(BIN)/python test/lanes.py

test-long: .venv/test-tools .iwer
	$(BIN)/pytest -m long
	$(BIN)/pip install --quiet -c constraints.txt mutmut==3.10.0
	$(BIN)/python -m tools.mutation

lint: .venv/test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/installed
	$(BIN)/python -m tools.reference

# Meta's emulator of a headset. Without npm, the tests that need it are skipped.
.iwer:
	-npm install --silent --ignore-scripts --no-save --prefix $@ iwer@2.5.0

.venv/installed: $(BUILD_INPUTS)
	PYTHON=$(PYTHON) sh packaging/system_packages.sh demo
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -e .
	touch $@

.venv/test-tools: .venv/installed requirements-test.txt
	PYTHON=$(PYTHON) sh packaging/system_packages.sh test & \
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -r requirements-test.txt && wait $$!
	$(BIN)/pip install --quiet --no-deps openpi-client==0.1.2  # it asks for numpy 1, and needs no such thing
	touch $@
