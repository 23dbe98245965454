"""Does dbt's one-time work in a process that then forks a worker for each command."""

from importlib import import_module

from orchestration.core.startup import long_lived_objects
from orchestration.project.speedups.loading import load_dbt

_IMPORTED_LATER = (
    *(f"dbt.task.{name}" for name in ("build", "compile", "list", "run", "test")),
    *(f"dbt.adapters.duckdb.{name}" for name in ("environments.local", "__version__")),
    *(f"orchestration.project.{name}" for name in ("describe", "jinja.explain", "jinja.tape", "runner")),
    *(f"multiprocessing.{name}" for name in ("dummy", "synchronize")),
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
        _generate_serializers()
        _compile_macros()


def _generate_serializers() -> None:
    from dbt.artifacts import resources
    from dbt.contracts import files, project
    from dbt.contracts.graph import nodes, unparsed
    from dbt.parser.manifest import ManifestLoaderInfo

    from orchestration.project.speedups.serializers import generate

    parsed = (
        *(nodes.ModelNode, nodes.SeedNode, nodes.GenericTestNode, nodes.UnitTestDefinition),
        *(nodes.SourceDefinition, nodes.Exposure, nodes.Macro, nodes.Documentation),
    )
    written = (resources.Model, resources.Seed, resources.GenericTest, resources.UnitTestDefinition)
    generate([*parsed, *written, resources.SourceDefinition, resources.Macro, resources.Exposure])
    generate([project.Project, project.ProjectFlags, unparsed.UnparsedModelUpdate, ManifestLoaderInfo])
    generate([*parsed, files.SourceFile, files.SchemaSourceFile], msgpack=True)


def _compile_macros() -> None:
    from orchestration.project.speedups import templates
    from orchestration.project.speedups.user_cache import CACHE

    templates.compile_installed_macros()
    CACHE.save()
