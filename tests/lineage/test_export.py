import duckdb
import pytest

from orchestration.errors import WeirError
from orchestration.lineage.export import export

MART = """
    select area, count(*) as n, sum(spend) as spend, md5(max(email)) as who, '=1+1' as label
    from landing.people where email <> '' group by area
"""


@pytest.fixture
def generation(site):
    groups = {"count": "n", "k": 5, "keys": ["area"], "action": "suppress"}
    release = {"audiences": ["partners", "finance"], "access": {"who": ["finance"]}, "small_groups": groups}
    site.add("private", "from landing.people", ["landing.people"])
    site.add("mart", MART, ["landing.people"], classes={"spend": "internal"}, weir={"release": release})
    site.assess()
    site.review("mart.who", "privacy")
    assert site.assess() == {}
    return site.generation()


def test_an_audience_gets_only_its_columns_with_small_cells_suppressed(generation, tmp_path):
    manifest = export(generation, "partners", tmp_path / "out", "parquet")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["manifest.json", "mart.parquet"]
    rows = duckdb.connect().execute(f"from '{tmp_path}/out/mart.parquet'").fetchall()
    assert rows == [("east", None, None), ("north", 5, "=1+1"), ("south", 5, "=1+1")]
    assert manifest["models"]["mart"]["suppressed_rows"] == 1
    text = (tmp_path / "out" / "manifest.json").read_text()
    assert "people.area" in text
    assert not any(word in text for word in ("email", "who", "spend"))


def test_a_reviewed_column_goes_to_its_audience_without_its_restricted_path(generation, tmp_path):
    manifest = export(generation, "finance", tmp_path / "out", "csv")
    assert list(manifest["models"]["mart"]["columns"]) == ["area", "n", "spend", "who", "label"]
    assert "email" not in str(manifest)
    assert (tmp_path / "out" / "mart.csv").read_text().splitlines()[2].endswith(",'=1+1")


def test_an_earlier_export_is_replaced_whole_and_nothing_else_is(generation, tmp_path):
    out = tmp_path / "out"
    export(generation, "finance", out, "csv")
    export(generation, "partners", out, "parquet")
    assert not (out / "mart.csv").exists()
    (out / "mine.txt").write_text("keep")
    for place in (out, out / "mine.txt"):
        with pytest.raises(WeirError, match="not an export"):
            export(generation, "partners", place, "csv")
    assert (out / "mine.txt").read_text() == "keep"


def test_an_unknown_audience_is_refused(generation, tmp_path):
    with pytest.raises(WeirError, match="Did you mean 'partners'"):
        export(generation, "partner", tmp_path / "out", "csv")
    assert not (tmp_path / "out").exists()
