"""Each pattern, function and kind of query gives DuckDB's values and types on Spark."""

import pytest

from orchestration.engines.spark.translate.templates import TEMPLATES
from orchestration.errors import BuildError
from orchestration.transforms.library.examples import as_transform, batches_of, examples_of
from tests.spark.comparing import as_files, assert_same, assert_same_on_files
from tests.transforms.contracts.engine_cases import CASES
from tests.transforms.edge_values import (
    AGGREGATES,
    EXPRESSIONS,
    QUERIES,
    ROWS,
    TEXTS,
    TYPES,
    WINDOWS,
    selecting,
)
from tests.transforms.support import CATALOG

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("spark")]

PATTERNS = [
    pytest.param(
        pattern,
        id=pattern.id,
        marks=[pytest.mark.extended] * (pattern.runtime == "python" and pattern.id != "external_logic"),
    )
    for pattern in CATALOG.all()
    if pattern.runtime == "sql" or pattern.reads_source
]
WHERE_SPARK_DIFFERS = {
    "numbers": """x / 0; 0 / x; -x / (x * 0); y / x; x % 0; y % x; f / 0; f % 0; f // 2; floor(y); ceil(y); trunc(y); round(y);
        ceil(-x)::varchar; round(-x)::varchar; trunc(-x)::varchar; atan2(-x, -1); log(x, y); log(1, x); ln(y); sign(f);
        (j * 1000000000000000001) // 7; length(s) * 2000000000; year(d) * 2000000; m::decimal(38,10) / 3; h = m::decimal(38,10);
        m::decimal(20,10) * m::decimal(18,8); try_cast(m as bigint); i::tinyint + 1::tinyint; abs(i)::utinyint + 1::utinyint;
        f::double; least(i); greatest(y, null); power(-1, y)""",
    "text": r"""lower('ΟΔΟΣ' || s); lower('ꟜΣ' || s); upper('ɤé' || s); upper('ﬁŉᾳ' || s); lpad(s, i, t || '-'); substring(s, i, null); right(s, null);
        s || '\' like '%\'; string_split(s || '.|\E', '.'); string_split(s || '\E!', '\E'); '${env:HOME} ${spark.app.name}' || s;
        '\n \\ \u0041 \% ''' || s; regexp_replace(lpad(s, 20000, 'x'), 'a', '') is null; md5(s || 'é');
        strftime(u, '%d ''T'' $1 yyyy'); s ilike '%i'; ('ΟΔΟΣ' || t) ilike 'οδοσ%'""",
    "nested": """r::json; [r, null]::json; [x, y]::json; [d]::json; [u]::json; [[s], l]::json;
        try_cast(r as struct(B int, a varchar, c date)); try_cast([r] as struct(a tinyint)[]);
        case when b then {'Type': 'Point', 'it''s at': [x, i], 'r': r} end; {'a': i, 'b': {'c': s}}::json""",
    "order": """max(u - d) over (partition by id) > interval 1 day; rank() over (order by r); rank() over (order by [l] desc);
        max(l) over (); min(r) over (); arg_max(r, r) over (); l is distinct from ['a', null]""",
    "json": r"""o ->> '$'; o ->> '$.a.z'; o ->> '$[*]'; ('{"a": 1, "a": 2, "|": "|", "b": ' || o || '}') ->> '$.a';
        ('{"k": [-0, 1E2, 1e400, 1.0, 0.000001, 1e-7, 1e21, "\u001f\/\"😀", "1|", {"": true}], "b": ' || o || '}') ->> '$.k';
        try_cast(o || ' 1' as json); try_cast(o || ']' as json); try_cast(o || ',1' as json); try_cast('"\ud800' || t || '"' as json);
        try_cast('{''a'': 1}' || t as json); try_cast('0' || id as json)""",
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_each_example_gives_duckdbs_rows(pattern, tmp_path):
    assert examples_of(pattern)
    for number, example in enumerate(examples_of(pattern)):
        transform, folder = as_transform(pattern, example, CATALOG), tmp_path / str(number)
        folder.mkdir()
        for batch in batches_of(transform, example):
            result = assert_same_on_files(
                transform, as_files(transform, batch, example.types, folder), folder
            )
        assert (result.rows_target or result.rows_accepted) == len(example.expected)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.extended] * (name != "masks")) for name in CASES]
)
def test_what_contracts_add_agrees(name, tmp_path):
    assert_same(tmp_path, *CASES[name])


def on_edges(folder, spec):
    """Parquet has no HUGEINT, so a first step makes one."""
    steps = [{"sql": "select * replace (h::hugeint as h) from source"}, *spec["transformations"]]
    return assert_same(folder, {"transformations": steps}, ROWS, types=TYPES)


@pytest.mark.parametrize("family", EXPRESSIONS)
def test_expressions_agree_on_edge_values(family, tmp_path):
    on_edges(tmp_path, selecting(EXPRESSIONS[family]))


@pytest.mark.parametrize("family", WHERE_SPARK_DIFFERS)
def test_sparks_own_meanings_are_not_taken(family, tmp_path):
    on_edges(tmp_path, selecting(WHERE_SPARK_DIFFERS[family]))


@pytest.mark.parametrize(("start", "end"), [("b", "group by b"), ("0 as id", "where id < 0")])
def test_aggregates_agree_also_over_no_rows(start, end, tmp_path):
    on_edges(tmp_path, selecting(AGGREGATES, start, end))


def test_a_tie_is_broken_alike_by_nested_values(tmp_path):
    rows = [{"k": 1, "v": 1, "r": {"a": a}, "m": None} for a in (None, 1)]
    rows += [{"k": 2, "v": 1, "r": None, "m": {"a": a}} for a in (None, 2, 1)]
    spec = {"transformations": [{"deduplicate": {"on": ["k"], "sort_by": ["v"]}}]}
    result = assert_same(tmp_path, spec, rows, types={"r": "STRUCT(a INTEGER)", "m": "MAP(VARCHAR, INTEGER)"})
    assert result.rows_accepted == 2


def test_windows_agree(tmp_path):
    on_edges(tmp_path, selecting(WINDOWS, end="where id <> 4"))


@pytest.mark.extended
@pytest.mark.parametrize(
    "query",
    [
        *QUERIES,
        "select id, i in (select j from source) as a, i in (select j from source where j > 0) as b, "
        "i in (select j from source where false) as c from source",
    ],
)
def test_queries_agree(query, tmp_path):
    on_edges(tmp_path, {"transformations": [{"sql": query}]})


@pytest.mark.extended
@pytest.mark.parametrize(
    "type_", ["int", "long", "double", "decimal(10,2)", "boolean", "date", "timestamp", "timestamptz"]
)
def test_text_is_read_or_quarantined_alike(type_, tmp_path):
    # The first step keeps landing's reader from settling the values itself.
    steps = [{"derive": {"field": "v", "sql": "w || ''"}}, {"cast": {"columns": {"v": type_}}}]
    result = assert_same(
        tmp_path, {"transformations": steps}, [{"id": n, "w": t} for n, t in enumerate(TEXTS)]
    )
    assert result.rows_quarantined > 0


@pytest.mark.parametrize(("text", "type_"), [("0x1F", "decimal(9,0)"), ("epoch", "date"), ("[1,]", "json")])
def test_a_rare_spelling_stops_the_run(text, type_, tmp_path):
    spec = {"transformations": [{"derive": {"field": "v", "sql": f"try_cast(w as {type_})"}}]}
    with pytest.raises(BuildError, match="On Spark, weir does not read"):
        assert_same(tmp_path, spec, [{"w": text}])


def test_a_double_whose_last_digit_java_may_miss_is_not_hashed(tmp_path):
    spec = {"transformations": [{"derive": {"field": "v", "sql": "sha256(x::varchar)"}}]}
    with pytest.raises(BuildError, match="more than 15 digits"):
        assert_same(tmp_path, spec, [{"x": 7.347694983129012e17}])


def test_the_comparison_notices_sparks_own_meaning(tmp_path, monkeypatch):
    monkeypatch.delitem(TEMPLATES, "lower(text)")
    with pytest.raises(AssertionError, match="lower"):
        on_edges(tmp_path, selecting("lower(s)"))
