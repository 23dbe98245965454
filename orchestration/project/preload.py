"""Does dbt's one-time work in a process that then forks a worker for each command."""

from importlib import import_module
from typing import Any

from orchestration.core.startup import long_lived_objects
from orchestration.project.fingerprint import own_code
from orchestration.project.speedups.loading import load_dbt

_IMPORTED_LATER = (
    *(f"dbt.task.{name}" for name in ("build", "compile", "list", "run", "test")),
    *(f"dbt.adapters.duckdb.{name}" for name in ("environments.local", "__version__")),
    *(f"orchestration.project.{name}" for name in ("describe", "jinja.explain", "jinja.tape", "runner")),
    *(f"multiprocessing.{name}" for name in ("dummy", "synchronize")),
    "_strptime",
    "dbt.adapters.__about__",
    "dbt.include.duckdb",
    "dbt_common.clients.agate_helper",
    "google.protobuf.descriptor_pb2",
    "dbt.jsonschemas.jsonschemas",
)


def preload() -> None:
    """Import dbt, and generate the code that a run would. It starts no thread, and reads no project."""
    load_dbt()
    with long_lived_objects():
        for name in _IMPORTED_LATER:
            import_module(name)
        _generate_code()
        _fill_caches()


def _generate_code() -> None:
    """Do it for the classes of a usual project. Any other costs a worker some milliseconds."""
    from dbt.adapters.contracts.connection import AdapterResponse
    from dbt.adapters.duckdb.credentials import DuckDBCredentials
    from dbt.adapters.duckdb.relation import DuckDBRelation
    from dbt.artifacts import resources
    from dbt.artifacts.schemas.manifest import ManifestMetadata, WritableManifest
    from dbt.artifacts.schemas.results import TimingInfo
    from dbt.contracts import files, project, selection
    from dbt.contracts.graph import manifest, nodes, unparsed
    from dbt.task.test import TestResultData

    from orchestration.project.speedups.serializers import generate, generate_own

    built: list[Any] = [nodes.ModelNode, nodes.SeedNode, nodes.GenericTestNode, nodes.SingularTestNode]
    parsed = [*built, nodes.UnitTestDefinition, nodes.SourceDefinition, nodes.Exposure, nodes.Macro]
    parsed += [nodes.Documentation, files.SourceFile, files.SchemaSourceFile, ManifestMetadata]
    written: list[Any] = [
        resources.Model,
        resources.Seed,
        resources.GenericTest,
        resources.UnitTestDefinition,
    ]
    written += [resources.SourceDefinition, resources.Exposure, resources.Macro, resources.Documentation]
    settings: list[Any] = [
        project.Project,
        project.ProjectFlags,
        project.PackageConfig,
        selection.SelectorFile,
    ]
    settings += [DuckDBCredentials, unparsed.UnparsedModelUpdate, TestResultData]
    generate([*parsed, *written, *settings, DuckDBRelation, AdapterResponse, TimingInfo])
    generate([*parsed, manifest.ManifestStateCheck], msgpack=True)
    generate_own(manifest.Manifest, "to_msgpack", "from_msgpack")
    generate_own(WritableManifest, "to_dict")

    validated = [*built, *settings, project.Configuration, project.ProfileConfig]
    validated += [unparsed.UnparsedSourceDefinition, unparsed.UnparsedUnitTest, resources.Contract]
    validated += [resources.ModelConfig, resources.SeedConfig, resources.TestConfig, resources.SourceConfig]
    for cls in (*validated, resources.NodeConfig, resources.UnitTestConfig, resources.Hook):
        cls.json_schema()


def _fill_caches() -> None:
    from orchestration.project.speedups import lookups, templates
    from orchestration.project.speedups.user_cache import CACHE

    own_code()
    lookups.plugin_modules()
    templates.compile_installed_macros()
    CACHE.save()
