"""The columns that hydration expects of a table that is not built yet."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from orchestration.core.folder import WorkspaceFolder
from orchestration.core.ledger import Ledger
from orchestration.engines.duckdb.engine import DUCKDB
from orchestration.transforms.hydration.schemas import ColumnForecast
from orchestration.transforms.hydration.store import TransformStore

SEED = "Code,n,share,day,open,name\n007,1,1.250,2026-07-06,true,a\n010,2,0.5,2026-07-07,false,b\n"
COLUMNS = {
    "Code": "VARCHAR",
    "n": "INTEGER",
    "share": "DOUBLE",
    "day": "DATE",
    "open": "BOOLEAN",
    "name": "VARCHAR",
}


@pytest.mark.parametrize(
    ("text", "config", "changed"),
    [
        (SEED, {}, {}),
        (SEED.replace(",", ";"), {"delimiter": ";"}, {}),
        (SEED, {"column_types": {"share": "numeric(4,2)"}}, {"share": "DECIMAL(4,2)"}),
        (SEED.replace("2026-07-06", "06/07/2026").replace("2026-07-07", "07/08/2026"), {}, {}),
    ],
    ids=["plain", "delimiter", "column_types", "ambiguous dates"],
)
def test_a_seeds_columns_come_from_its_file_and_its_config(tmp_path, text, config, changed):
    (tmp_path / "shops.csv").write_text(text)
    seed = SimpleNamespace(
        name="shops", kind="seed", origin=None, path="shops.csv", config=config, settings={}, parents=[],
        schema="main", relation="main.shops",
    )  # fmt: skip
    project = SimpleNamespace(nodes={"shops": seed}, profile=SimpleNamespace(catalog="shop"))
    store = TransformStore(WorkspaceFolder(tmp_path, tmp_path), DUCKDB)
    with closing(ColumnForecast(store, project, Ledger(), landing=None, observed={})) as forecast:
        assert forecast.of("shops") == COLUMNS | changed
