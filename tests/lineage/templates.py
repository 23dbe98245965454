"""Compiles one template with dbt's own compiler, over the oracle's tables and with no project."""

from types import SimpleNamespace
from unittest.mock import patch

from dbt.clients.jinja import MacroGenerator
from dbt.compilation import Compiler
from dbt.context.base import BaseContext
from dbt.context.providers import RuntimeDatabaseWrapper

from orchestration.project.jinja.explain import Explainer
from tests.lineage.oracle import Oracle

MACROS = {
    "ask": "(sql) %}{{ return(adapter.execute(sql) | map('first') | list) }}",
    "add_tax": "(parts) %}{% do parts.append('tax') %}",
    "one_unless": "(test) %}{% if test %}{{ return(0) }}{% endif %}1",
}
VARIABLES = {
    "top": "ask('select 32 - sum(price) from returns')[0]",
    "whys": """ask("select why from returns where why < 'c' group by 1 order by 1")""",
    "nothing": """ask("select why from returns where why = 'z'")""",
}


class TemplateOracle(Oracle):
    """Its queries are templates, which are rendered again for each variant of the data."""

    def compiled(self, template, explains=True):
        """The template's SQL, and weir's account of it."""
        self.asked, self.shared = [], []
        adapter = object.__new__(RuntimeDatabaseWrapper)
        adapter._adapter = SimpleNamespace(_available_={"execute"}, execute=self._execute)
        context = {"adapter": adapter, "return": BaseContext._return, "shared": self.shared}
        for name, text in MACROS.items():
            macro = SimpleNamespace(name=name, macro_sql=f"{{% macro {name}{text}{{% endmacro %}}")
            context[name] = MacroGenerator(macro, context)
        used = "".join(
            f"{{% set {name} = {value} %}}" for name, value in VARIABLES.items() if name in template
        )
        node = SimpleNamespace(
            unique_id="m", raw_code=used + template, language="sql", resource_type="model", extra_ctes=[]
        )
        explainer = Explainer(SimpleNamespace(node=lambda _: node, with_ephemerals=lambda n: [n]), str)
        with (
            patch("dbt.compilation.generate_runtime_model_context", lambda *_: context),
            explainer.recording(),
        ):
            sql = Compiler(None)._compile_code(node, None).compiled_code
            return sql, explains and explainer.explain("m", sql)

    def outputs(self, sql, schema="main"):
        self.connection.execute(f"set search_path = '{schema},main'")
        return super().outputs(self.compiled(sql, explains=False)[0], schema)

    def _execute(self, sql):
        self.asked.append(sql)
        return self.connection.execute(sql).fetchall()
