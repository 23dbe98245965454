"""A small project with previews, on either engine."""

import re

from orchestration.core.request import RunRequest
from orchestration.runs.host import Host
from orchestration.runs.previews.publish import publishing
from tests.warehouse import shop

PROFILE = """
    shop:
      target: prod
      outputs:
        prod: {type: duckdb, path: prod.duckdb}
        dev: {type: duckdb, path: dev.duckdb, schema: mine}
    """
FILES = shop.FILES | {"profiles.yml": PROFILE}


class Previewed(shop.Shop):
    def multiply_sales(self, factor):
        self.write(
            "models/sales.sql",
            f"select id, day, amount * {factor} as amount from {{{{ source('landing', 'orders') }}}}",
        )

    def preview(self, name, **options):
        result = self.workspace.preview(name, **options)
        assert result.error is None, str(result.error)
        return result

    def publish_preview(self, name, by="ann", **request):
        """As the command does, with no Dagster."""
        with publishing(self.workspace, name, by, RunRequest(**request), Host()) as result:
            return result

    def in_preview(self, name, sql):
        return self.workspace.rows(sql, preview=name).rows

    def outside_previews(self):
        """The bytes of every file that a preview must leave alone."""
        own = re.compile(r"\.weir/(cache|previews|candidates)\b|.*lock$")
        files = {str(path.relative_to(self.root)): path for path in self.root.rglob("*") if path.is_file()}
        return {name: path.read_bytes() for name, path in files.items() if not own.match(name)}


def column(result, model, name):
    [table] = [entry for entry in result.models if entry.model == model]
    [found] = [each for each in table.columns if each.name == name]
    return found
