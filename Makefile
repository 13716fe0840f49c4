# Every target sets up .venv by itself. Variables such as seeds=5 pass through as overrides:
#   make reproduce SCALE=paper launcher=slurm
PYTHON ?= python3
VENV ?= .venv
SCALE ?= quick
OVERRIDES ?=

# A sweep or the tests start many processes, and each would compile all that it imports again.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(VENV)/bin
OWN := PYTHON VENV SCALE OVERRIDES BASELINES SLICE_S GPU_RUNS GPU_ROWS
quote = '$(subst ','\'',$(1))'
TYPED := $(filter-out $(OWN),$(foreach v,$(.VARIABLES),$(if $(filter command line,$(origin $(v))),$(v))))
EXTRA := $(foreach v,$(sort $(TYPED)),$(call quote,$(v)=$(value $(v)))) $(OVERRIDES)
REPRODUCE := $(BIN)/gbench reproduce
BASELINES ?= .ci/baselines
SLICE_S ?= 540
GPU_RUNS ?= runs/gpu
GPU_ROWS ?= runs/reference
SWEEPS := m T n d_v k d_c snr checks epochs width depth weight_decay sharing cnn-m

# The files of tests that start few jobs or none, and the examples in docstrings.
UNIT_TESTS := gbench tests/bounds tests/test_api.py \
	$(addprefix tests/core/test_,identity.py intervals.py) tests/plugins/test_loader.py \
	$(addprefix tests/decoding/test_,channels.py codes.py decoders.py protocol.py standards.py) \
	$(addprefix tests/networks/test_,data_files.py frozen.py fused.py schedules.py users_*.py) \
	$(addprefix tests/report/test_,counting.py own_tables.py panels.py)

.PHONY: run test test-fast lint docs test-slurm test-gpu reproduce check bench bench-gpu gpu gpu-steps $(SWEEPS:%=sweep-%)

run: $(VENV)/.runtime
	$(BIN)/gbench decoder=nnms sweep=T scale=$(SCALE) $(EXTRA)

reproduce: $(VENV)/.runtime
	$(REPRODUCE) scale=$(SCALE) $(EXTRA)

$(SWEEPS:%=sweep-%): sweep-%: $(VENV)/.runtime
	$(REPRODUCE) $* scale=$(SCALE) $(EXTRA)

# Runs each baseline's command in an empty root, so that no stored job stands in for it.
check: $(VENV)/.runtime
	@export PATH="$(abspath $(BIN)):$$PATH"; failed=0; rm -rf runs/check; \
	for baseline in $(BASELINES)/*/; do \
		name=$$(basename "$$baseline"); \
		eval "$$(cat "$$baseline/command.txt")" 'root=runs/check "name=$$name" report=false' && \
		gbench compare root=runs/check "name=compare-$$name" "runs/check/$$name" "$$baseline" || failed=1; \
	done; exit $$failed

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal

test-fast: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal $(UNIT_TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	$(BIN)/python docs/make_reference.py
	$(BIN)/python docs/make_api.py

test-slurm: $(VENV)/.dev
	.ci/with-slurm $(BIN)/pytest -m slurm -rs tests/runner/test_slurm.py

bench: $(VENV)/.runtime $(VENV)-sionna/.ready
	$(BIN)/python -m benchmarks --sionna $(VENV)-sionna/bin/python $(OVERRIDES)

# These install nothing, so that they work on a node with no network.
GPU_PYTHON = $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
test-gpu:
	$(GPU_PYTHON) -m pytest -rs tests/test_gpu.py tests/test_simulated_gpu.py

bench-gpu:
	$(GPU_PYTHON) -m benchmarks gpu

# One slice of the tests, the benchmarks and then the CNN paper's widths. Repeat it until it is done.
gpu:
	@timeout --signal=INT $(SLICE_S) $(MAKE) --no-print-directory gpu-steps; status=$$?; \
	for name in conv-width-gpu conv-epochs-gpu; do \
		test -s $(GPU_RUNS)/$$name/results.csv || continue; \
		mkdir -p $(GPU_ROWS)/$$name; \
		cp $(GPU_RUNS)/$$name/results.csv $(GPU_RUNS)/$$name/history.csv $(GPU_ROWS)/$$name/; \
		$(GPU_PYTHON) -c 'import json, sys; print(json.load(sys.stdin)["command"])' \
			< $(GPU_RUNS)/$$name/sweep.json > $(GPU_ROWS)/$$name/command.txt; \
	done; \
	case $$status in \
		0) echo "All is done. Commit the rows in $(GPU_ROWS).";; \
		124) echo "This slice has ended. Run make gpu again to go on.";; \
		*) exit $$status;; \
	esac

WIDE = PYTHONPATH=.:$$PYTHONPATH $(GPU_PYTHON) -m gbench scale=converged seeds=2 device=cuda train.precision=bf16 \
	report=false root=$(GPU_RUNS)
gpu-steps: $(GPU_RUNS)/test-gpu.txt $(GPU_RUNS)/bench-gpu.txt
	$(WIDE) sweep=width cnn.depth=3 cnn.width=50,100,200,600,1000 name=conv-width-gpu $(EXTRA)
	$(WIDE) sweep=epochs cnn.width=200,600,1000 name=conv-epochs-gpu $(EXTRA)

$(GPU_RUNS)/%.txt:
	mkdir -p $(@D)
	$(MAKE) --no-print-directory $* > $@.partial 2>&1 || { cat $@.partial; exit 1; }
	mv $@.partial $@ && cat $@

# Compiling every module would double the time, and Python compiles those that it imports.
INSTALL = $(PYTHON) -m venv $(VENV) && $(BIN)/pip install --quiet --no-compile -c constraints.txt -e

$(VENV)/.runtime: pyproject.toml constraints.txt
	$(INSTALL) .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt
	$(INSTALL) '.[dev]'
	touch $(VENV)/.runtime $@

# Optional: without it, `make bench` leaves Sionna's rows empty and says so.
$(VENV)-sionna/.ready: constraints.txt
	-$(PYTHON) -m venv $(@D) && $(@D)/bin/pip install --quiet \
		$(shell grep '^torch==' constraints.txt) 'sionna-no-rt>=2.2,<3' && touch $@
