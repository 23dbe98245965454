PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PACKAGES := -c constraints.txt -e '.[dev,geo,trino]'

.PHONY: install demo test test-all trino trino-stop test-trino test-spark lint bench clean

install: $(INSTALLED)

# Bytecode is compiled at install, as imports are otherwise much slower.
$(INSTALLED): pyproject.toml constraints.txt
	if command -v uv >/dev/null 2>&1 && uv --version >/dev/null 2>&1; then \
		uv venv --quiet --allow-existing --python $(PYTHON) .venv && \
		uv pip install --quiet --compile-bytecode --python $(BIN)/python $(PACKAGES); \
	else \
		$(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet $(PACKAGES); \
	fi
	$(BIN)/python -m compileall -q orchestration
	touch $@

demo: install
	$(BIN)/weir run
	$(BIN)/weir query "select * from region_serving order by region"

test: install
	$(BIN)/pytest -n auto --dist loadfile -m "not slow and not trino and not spark"

test-all: install
	$(BIN)/pytest -n auto --dist loadfile -m "not trino and not spark"

trino:
	$(PYTHON) scripts/local_trino.py start

trino-stop:
	$(PYTHON) scripts/local_trino.py stop

# A cluster of its own, emptied first. Its JVMs use the quick compiler alone, which suits small queries.
# ALSO narrows the markers, as in ALSO="and not extended".
test-trino: export WEIR_TRINO_PORT := 18490
test-trino: export WEIR_TRINO_JVM := -XX:TieredStopAtLevel=1
test-trino: install
	trap '$(PYTHON) scripts/local_trino.py stop' EXIT INT TERM; \
	$(PYTHON) scripts/local_trino.py start --empty && \
	$(BIN)/pytest -n auto -m "trino and not kills_worker $(ALSO)" && \
	$(BIN)/pytest -m kills_worker

# It needs Java 17 or later. Each of the two workers has one Spark session. ALSO is as above.
test-spark: .venv/.spark
	$(BIN)/pytest -n 2 -m "spark $(ALSO)"

.venv/.spark: $(INSTALLED)
	if command -v uv >/dev/null 2>&1 && uv --version >/dev/null 2>&1; then \
		uv pip install --quiet --python $(BIN)/python -c constraints.txt -e '.[spark]'; \
	else \
		$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[spark]'; \
	fi
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.pipeline

clean:
	rm -rf .venv .cache .weir warehouse.duckdb report.html
