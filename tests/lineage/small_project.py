"""A small project built straight in DuckDB, for testing lineage's rules without waiting for dbt."""

from dataclasses import replace
from textwrap import dedent

from orchestration.core.ledger import Ledger, Slice, Table
from orchestration.core.periods import WHOLE
from orchestration.core.project import Node, Profile, Project
from orchestration.core.storage import digest
from orchestration.engines.duckdb.database import DuckDatabase
from orchestration.engines.duckdb.generation import FileGeneration
from orchestration.lineage import review_files
from orchestration.lineage.assess import Assessor
from orchestration.lineage.build import Activity
from orchestration.lineage.field_graph import DOCUMENT, FieldGraph
from orchestration.lineage.generations import impact_of
from orchestration.workspace import Workspace

PEOPLE = """
    select range as id, 'p' || range || '@example.org' as email,
        ['north', 'south', 'east'][range % 3 + 1] as area,
        range * 10 as spend, if(range % 4 = 0, 'gone', 'active') as state, 'x' as note
    from range(14)
"""


class Site:
    """It starts with the source `landing.people`, whose email is restricted."""

    def __init__(self, root):
        (root / "dbt_project.yml").touch()
        self.workspace = Workspace.open(root)
        self.database = DuckDatabase(root / "w.duckdb", read_only=False)
        self.project = Project("p", "1", Profile("dev", "duckdb", "w"), {}, [])
        self.ledger = Ledger(1, run_id="run-1", created_at="2026-01-01T00:00:00+00:00", catalog="w")
        self.executed = {}
        self.emitted = {}
        self.afresh = ()
        self._sql = {}
        self.add("landing.people", PEOPLE, classes={"email": "restricted"})
        self.write("policy.yml", "audiences: {partners: , finance: {clearance: internal}}")

    def add(self, name, sql, parents=(), *, classes=None, weir=None, **more):
        """Add or replace a table, and build it. `language="python"` hides its SQL from lineage."""
        schema, _, identifier = name.rpartition(".")
        kind, weir = "source" if schema else "model", weir or {}
        columns = {c: {"meta": {"weir": {"classification": level}}} for c, level in (classes or {}).items()}
        node = Node(
            name, name, kind, schema or "main", identifier, f"{name}.yml", [name], parents=list(parents)
        )
        visible = None if schema or more.get("language") == "python" else sql
        settings = {
            "columns": columns,
            "meta": {"weir": weir},
            "owner": weir.get("owner"),
            "rule": digest(sql),
        }
        vars(node).update({"raw_code": sql, "sql": visible, **settings, **more})
        self.project, self._sql[name] = replace(self.project, nodes=self.project.nodes | {name: node}), sql
        self.rebuild(name)
        [(rows,)] = self.database.fetch(f"select count(*) from {node.relation}")
        self.ledger.tables[name] = Table(
            kind,
            node.schema,
            identifier,
            columns=self.database.columns(node.relation),
            slices={WHOLE: Slice(rows, digest(sql), node.rule, "", "run-1", 1)},
        )
        self.executed[name] = sql
        return node

    def rebuild(self, name):
        node = self.project.nodes[name]
        self.database.create(node.schema, node.identifier, self._sql[name])

    def write(self, name, text):
        path = self.workspace.project_dir / "lineage" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))

    def assess(self):
        """The details of the checks that block, by `model.check`."""
        activity = Activity(self.executed, emitted=self.emitted, afresh=self.afresh)
        self.ledger.checks = Assessor(self.workspace, self.project).assess(
            self.ledger, self.database, activity
        )
        self.executed = {}
        return {f"{c.model}.{c.name}": c.failures[0].detail for c in self.ledger.checks if c.blocking}

    @property
    def graph(self):
        return FieldGraph(self.ledger.documents[DOCUMENT])

    def impact(self, field, upstream=False):
        return impact_of(self.ledger, field, upstream=upstream)

    def reached(self, field, upstream=False):
        return {entry["field"]: entry["via"] for entry in self.impact(field, upstream)["fields"]}

    def review(self, subject, by, clears=()):
        review_files.record_review(
            self.workspace, review_files.requirement(self.graph, subject), by, "Seen.", list(clears)
        )

    def generation(self):
        self.database.close()
        generation = FileGeneration(self.workspace.root)
        generation.save(self.ledger)
        return generation
