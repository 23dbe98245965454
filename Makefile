PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
EXTRAS := dev,geo,trino
EVERY_EXTRA := $(EXTRAS),postgres,spark,suggest
HAS_UV := command -v uv >/dev/null 2>&1 && uv --version >/dev/null 2>&1

# Installs weir with the extras $(1). Bytecode is compiled at install, as imports are otherwise much slower.
define install_with
	if $(HAS_UV); then \
		uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt -e '.[$(1)]'; \
	else \
		$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[$(1)]'; \
	fi
endef

.PHONY: install install-all demo test test-all trino trino-stop test-trino test-spark lint bench clean

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	if $(HAS_UV); then uv venv --quiet --allow-existing --python $(PYTHON) .venv; else $(PYTHON) -m venv .venv; fi
	$(call install_with,$(EXTRAS))
	$(BIN)/python -m compileall -q orchestration
	touch $@

# Every extra, Spark and the embedding model's libraries among them.
install-all: $(INSTALLED)-all

$(INSTALLED)-all: $(INSTALLED)
	$(call install_with,$(EVERY_EXTRA))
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
# ALSO narrows the markers, as in ALSO="and not extended", and leaves out the test that kills a worker.
test-trino: export WEIR_TRINO_PORT := 18490
test-trino: export WEIR_TRINO_JVM := -XX:TieredStopAtLevel=1
test-trino: install
	trap '$(PYTHON) scripts/local_trino.py stop' EXIT INT TERM; \
	$(PYTHON) scripts/local_trino.py start --empty && \
	$(BIN)/pytest -n auto -m "trino and not kills_worker $(ALSO)" \
	$(if $(ALSO),,&& $(BIN)/pytest -m kills_worker)

# It needs Java 17 or later. Each of the two workers has one Spark session. ALSO is as above.
test-spark: install-all
	$(BIN)/pytest -n 2 -m "spark $(ALSO)"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.pipeline

clean:
	rm -rf .venv .cache .weir warehouse.duckdb report.html
