# An image for Python steps: see docs/runners.md.
#
#     podman build --tag weir-runner - < Containerfile
#
# weir mounts its SDK as it starts a container, so the image holds nothing of weir, Dagster or dbt.
ARG BASE=python:3.12-slim
FROM ${BASE}

# pyarrow reads a step's inputs and writes its target. pandas is for `pandas()`, and pydantic for `params_as()`.
ARG PACKAGES="pandas pydantic"
RUN python3 -m pip install --no-cache-dir "pyarrow>=17" ${PACKAGES}
