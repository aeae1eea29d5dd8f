# Needs a C compiler, make and Python. Whatever else a target needs, it installs into $(VENV).
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=

BIN := $(abspath $(VENV))/bin
COMMAND := $(abspath $(BUILD))/backsweep
IN_BUILD := PYTHONPATH="$(abspath $(BUILD))/python" BACKSWEEP_COMMAND="$(COMMAND)"
SOURCES := include src cli python tests bench examples explore
SWEEPS := src/cpu/across_kernels.c src/cpu/along_kernels.c

ifeq ($(shell cmake --version 2>/dev/null | grep -E 'version (3\.(2[1-9]|[3-9][0-9])|[4-9])\.'),)
TOOLS := $(BIN)/
NEEDS_CMAKE := $(VENV)/installed-cmake
endif

# CMake reads these when it first configures a folder.
ifneq ($(shell command -v ninja),)
export CMAKE_GENERATOR ?= Ninja
endif
ifneq ($(shell command -v ccache),)
export CMAKE_C_COMPILER_LAUNCHER ?= ccache
export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
export CMAKE_CUDA_COMPILER_LAUNCHER ?= ccache
# Paths become relative, so that copies of the sources share their objects.
export CCACHE_BASEDIR ?= $(CURDIR)
endif

# $(call compile,FOLDER,OPTIONS,TARGET) and $(call run_c_tests,FOLDER)
compile = "$(TOOLS)cmake" -S . -B $(1) --log-level=WARNING $(2) $(CMAKE_FLAGS) && \
	MAKEFLAGS=--no-print-directory "$(TOOLS)cmake" --build $(1) --parallel $(JOBS) \
	$(addprefix --target ,$(3))
run_c_tests = "$(TOOLS)ctest" --test-dir $(1) --parallel $(JOBS) --output-on-failure \
	--no-tests=error
PYTEST := "$(BIN)/python" -m pytest --numprocesses $(JOBS) --dist worksteal

.PHONY: all run developer-build test-c test test-all test-extras extras lint bench install clean
.PHONY: wheels test-wheels test-lowest site
.PHONY: explore lint-explore test-explore bench-explore explore-picture
.NOTPARALLEL:

all: $(NEEDS_CMAKE)
	@$(call compile,$(BUILD),-DBACKSWEEP_TESTS=OFF -DBACKSWEEP_PYTHON=OFF \
		-DCMAKE_INSTALL_PREFIX="$(PREFIX)") >&2

run: $(NEEDS_CMAKE)
	@$(call compile,$(BUILD),,backsweep_command) >&2
	$(BUILD)/backsweep returns examples/cartpole.csv --gamma 0.99

# Adds the C tests, and the Python package in $(BUILD)/python.
developer-build: $(NEEDS_CMAKE) $(VENV)/installed-test
	@$(call compile,$(BUILD),-DBACKSWEEP_TESTS=ON -DBACKSWEEP_PYTHON=ON \
		-DPython_EXECUTABLE="$(BIN)/python")

test-c: developer-build
	$(call run_c_tests,$(BUILD))

test: test-c
	$(IN_BUILD) $(PYTEST) tests/python tests/command

test-all: test-c test-extras

extras: $(VENV)/installed-test-all $(VENV)/installed-test-no-deps

test-extras: developer-build extras
	$(IN_BUILD) BACKSWEEP_TEST_ALL=1 PATH="$(BIN):$$PATH" \
		$(PYTEST) tests/install tests/python tests/command

# The C tests and the command's tests in other builds.
VARIANTS := test-asan test-tsan test-scalar test-neon
.PHONY: $(VARIANTS) test-cuda-emulated
ASAN := -DBACKSWEEP_SANITIZE=address,undefined -DCMAKE_C_FLAGS_RELEASE=-O1
test-asan: OPTIONS := $(ASAN) -DBACKSWEEP_EMULATE_CUDA=OFF
test-tsan: OPTIONS := -DBACKSWEEP_SANITIZE=thread -DCMAKE_C_FLAGS_RELEASE=-O1
test-tsan: TARGETS := test_threads test_episodes backsweep_command
test-tsan: ONLY := -R 'threads|episodes'
test-scalar: OPTIONS := -DBACKSWEEP_SIMD=OFF -DBACKSWEEP_CHARCONV=OFF
test-neon: OPTIONS := --toolchain "$(CURDIR)/tests/aarch64.cmake" -DBACKSWEEP_COMMAND=OFF
test-neon: ONLY := -E scalar

$(VARIANTS): test-%: $(NEEDS_CMAKE) $(VENV)/installed-test
	@$(call compile,$(BUILD)/$*,-DBACKSWEEP_TESTS=ON -DBACKSWEEP_CUDA=OFF $(OPTIONS),$(TARGETS))
	$(call run_c_tests,$(BUILD)/$*) $(ONLY)
	$(if $(filter neon,$*),,BACKSWEEP_COMMAND="$(abspath $(BUILD))/$*/backsweep" \
		$(PYTEST) tests/command)

# The CUDA back end on the CPU. It shares the library's objects with test-asan.
test-cuda-emulated: $(NEEDS_CMAKE)
	@$(call compile,$(BUILD)/asan,-DBACKSWEEP_TESTS=ON -DBACKSWEEP_CUDA=OFF $(ASAN) \
		-DBACKSWEEP_EMULATE_CUDA=ON,emulated_tests)
	$(call run_c_tests,$(BUILD)/asan) -R '^emulated_'

FOR_WINDOWS := --target=x86_64-w64-mingw32 --sysroot=/usr -D_UCRT -std=c11 -Iinclude -Isrc \
	-Wall -Wextra -Wshadow

# How far the analyser follows each function. Its own default, 225000, takes ten minutes of CPU.
TIDY_NODES ?= 20000
tidy = clang-tidy --quiet -p $(BUILD) \
	$(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang max-nodes=$(1))

# Also needs clang, clang-format, clang-tidy and MinGW's headers.
lint: developer-build $(VENV)/installed-lint
	find $(SOURCES) -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh' | \
		xargs clang-format --dry-run --Werror
	"$(BIN)/python" tools/layers.py
	"$(BIN)/ruff" format --check .
	"$(BIN)/ruff" check .
	"$(BIN)/mypy" python/backsweep
	sed -n 's/^ *"file": "\(.*\.cp*\)".*/\1/p' $(BUILD)/compile_commands.json | sort -u | \
		grep -vF $(addprefix -e ,$(SWEEPS)) | tr '\n' '\0' | \
		xargs -0 -n 1 -P $(JOBS) $(call tidy,$(TIDY_NODES))
	@# The analyser would spend minutes on the same loops in each of their hundreds of instances.
	echo $(SWEEPS) | xargs -n 1 -P $(JOBS) $(call tidy,5000)
	clang-tidy --quiet src/core/os/*_windows.c -- $(FOR_WINDOWS)
	find src cli -name '*.c' ! -name '*_kernels.c' ! -name '*_posix.c' | xargs -n 20 -P $(JOBS) \
		clang $(FOR_WINDOWS) -DBSW_VERSION='""' -Werror -fsyntax-only

explore: $(VENV)/installed-explore
	@$(MAKE) --no-print-directory --jobs $(JOBS) -f explore/page.mk BIN="$(BIN)" BUILD=$(BUILD)

# Also needs clang-tidy.
lint-explore: $(VENV)/installed-test-explore
	cd explore && export DENO_NO_UPDATE_CHECK=1 && "$(BIN)/deno" fmt --check && "$(BIN)/deno" lint && \
		"$(BIN)/deno" check --quiet js
	clang-tidy --quiet explore/c/*.c -- -std=c11 -Iinclude -Isrc -Icli -Wno-unknown-attributes

# These three also need Chromium and unshare.
OFFLINE := "$(BIN)/python" tests/python/loopback.py
test-explore: explore $(NEEDS_CMAKE) $(VENV)/installed-test-explore
	@$(call compile,$(BUILD),,backsweep_command)
	BACKSWEEP_COMMAND="$(COMMAND)" BACKSWEEP_PAGE="$(abspath $(BUILD))/explore.html" \
		$(OFFLINE) -m pytest --numprocesses $(JOBS) tests/explore

bench-explore: explore $(VENV)/installed-test-explore
	$(OFFLINE) explore/frames.py $(BUILD)/explore.html

explore-picture: explore $(VENV)/installed-test-explore
	$(OFFLINE) explore/picture.py $(BUILD)/explore.html docs/explore.png

# The manual. The API's pages are read from the built package.
site: developer-build explore $(VENV)/installed-site
	$(IN_BUILD) "$(BIN)/sphinx-build" --quiet --fail-on-warning --fresh-env --conf-dir docs/site \
		--doctree-dir $(BUILD)/site-cache . $(BUILD)/site
	cp $(BUILD)/site/README.html $(BUILD)/site/index.html
	cp $(BUILD)/explore.html $(BUILD)/site

# These need x86-64 Linux and micromamba, which supplies the compiler and each Python.
wheels:
	BUILD="$(BUILD)" tools/wheels build

# Also needs wine.
test-wheels: wheels
	BUILD="$(BUILD)" JOBS=$(JOBS) tools/wheels test

test-lowest:
	BUILD="$(BUILD)" JOBS=$(JOBS) tools/lowest

bench: developer-build $(VENV)/installed-bench
	$(IN_BUILD) "$(BIN)/python" bench/run.py $(if $(MODELS),--models "$(MODELS)")

install: all
	"$(TOOLS)cmake" --install $(BUILD)

clean:
	rm -rf $(BUILD) dist

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-cmake: | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --quiet 'cmake>=3.21'
	@touch $@

# The tests import a small part of these, so compiling all their modules would be wasted.
$(VENV)/installed-test-all $(VENV)/installed-test-explore: PIP_FLAGS := --no-compile
$(VENV)/installed-test-no-deps: PIP_FLAGS := --no-deps
$(VENV)/installed-%: requirements/%.txt | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --quiet $(PIP_FLAGS) -r $<
	@touch $@
