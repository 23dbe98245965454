"""Names the jobs and datasets of OpenLineage events: by weir's names, or by those that other tools give them."""

import os
from pathlib import Path

from orchestration.core.ledger import Ledger
from orchestration.core.project import Project
from orchestration.engines.warehouse import Generation

DEFAULT_NAMESPACE = "weir"


class Names:
    """A job has its model's name. A dataset is in the jobs' namespace, unless a server holds it."""

    def __init__(self, ledger: Ledger, namespace: str, generation: Generation | None) -> None:
        self._ledger, self.namespace, self._generation = ledger, namespace, generation

    def job(self, model: str) -> str:
        return model

    def dataset(self, table: str) -> tuple[str, str]:
        """Give a table's namespace and name."""
        stored = self._ledger.tables.get(table)
        if stored and stored.stored:
            served = self._generation.served_as(stored) if self._generation else None
            return served or (self.namespace, f"{self._ledger.catalog}.{stored.schema}.{stored.identifier}")
        return self.namespace, table


class StandardNames(Names):
    """The names of OpenLineage's naming conventions, as its dbt integration gives them for `dbt run`."""

    def __init__(
        self,
        ledger: Ledger,
        namespace: str | None,
        generation: Generation,
        project: Project,
        project_dir: Path,
        file: Path | None,
    ) -> None:
        """`file` is the warehouse's own, which names the database of a profile that has no path."""
        super().__init__(ledger, namespace or os.environ.get("OPENLINEAGE_NAMESPACE") or "dbt", generation)
        self._project, self._project_dir = project, project_dir
        served = (generation.served_as(table) for table in ledger.tables.values() if table.stored)
        server = next(served, None)
        # The integration takes the path as the profile writes it, even where that is relative.
        self._database = (
            server[0] if server else f"{project.profile.engine}://{project.profile.database_file or file}"
        )

    def job(self, model: str) -> str:
        stored, node = self._ledger.tables[model], self._project.nodes.get(model)
        in_package = node.unique_id.partition(".")[2] if node else f"{self._project.name}.{model}"
        suffix = ".snapshot" if stored.kind == "snapshot" else ""
        return f"{self._ledger.catalog}.{stored.schema}.{in_package}{suffix}"

    def dataset(self, table: str) -> tuple[str, str]:
        stored, node = self._ledger.tables.get(table), self._project.nodes.get(table)
        if stored and stored.stored:
            return self._database, super().dataset(table)[1]
        if node:
            attached = (
                alias for alias, path in self._project.profile.attached.items() if node.files == [path]
            )
            catalog = next(attached, node.catalog or self._ledger.catalog)
            return self._database, f"{catalog}.{node.schema}.{node.identifier}"
        if "/" in table:
            return "file", os.path.normpath(self._project_dir / table)
        return self._database, f"{self._ledger.catalog}.{table}"
