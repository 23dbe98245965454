"""What changes in dbt while it runs over a published generation. Each patch lasts for one command."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

from dbt.adapters.duckdb.environments.local import LocalEnvironment
from dbt.artifacts.schemas.manifest import WritableManifest
from dbt.context.providers import generate_runtime_model_context
from dbt.task.compile import CompileRunner
from dbt.task.docs.serve import ServeTask
from dbt_common.clients.system import write_json
from dbt_common.exceptions import DbtRuntimeError

from orchestration.project.runner import Dbt
from orchestration.project.written_manifest import as_written


class _SeedReader(CompileRunner):
    """`dbt show` loads a seed in order to show it. This only reads its file."""

    def compile(self, manifest: Any) -> Any:
        return self.node

    def execute(self, compiled_node: Any, manifest: Any) -> Any:
        result = super().execute(compiled_node, manifest)
        context = generate_runtime_model_context(compiled_node, self.config, manifest)
        result.agate_table = context["load_agate_table"]()
        return result


@contextlib.contextmanager
def only_reading(dbt: Dbt) -> Iterator[None]:
    compile_node, serve = CompileRunner.compile, ServeTask.run

    def compile_unless_hook(runner: Any, manifest: Any) -> Any:
        # To compile a hook is to run the statements in its Jinja.
        return runner.node if runner.node.resource_type == "operation" else compile_node(runner, manifest)

    def write_as_written(manifest: Any, path: str) -> None:
        write_json(path, as_written(manifest.to_dict(omit_none=False, context={"artifact": True}), dbt))

    def serve_until_interrupted(task: Any) -> None:
        try:
            serve(task)
        except KeyboardInterrupt:
            return
        except OSError as error:
            raise DbtRuntimeError(f"The docs cannot be served on port {task.args.port}: {error}") from None

    with (
        patch.object(CompileRunner, "compile", compile_unless_hook),
        patch("dbt.task.show.SeedRunner", _SeedReader),
        # A plugin's source is a table that dbt loads as it compiles, and the generation has that table.
        patch.object(LocalEnvironment, "load_source", lambda *_: None),
        patch.object(WritableManifest, "write", write_as_written),
        patch.object(ServeTask, "run", serve_until_interrupted),
    ):
        yield
