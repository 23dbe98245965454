"""Edge values, and SQL over them, on which each engine is compared with DuckDB."""

import math
from datetime import UTC, datetime
from decimal import Decimal

from orchestration.sql import ident

EDGES = {
    "i INTEGER": [None, 0, 1, -1, 7, -7, 2, 15, -25, 3, 100, 3],
    "j BIGINT": [2, None, 3, -2, 2, 2, -3, 5, 1, 3, 7, -1],
    "h HUGEINT": [2, None, 10**17, -5, 0, 1, 2, 3, 4, 5, 6, 7],
    "x DOUBLE": [0.0, 2.5, None, -2.5, 3.5, 0.1, 1e15, 1.005, -0.00001, 2.675, 123456.789, 0.5],
    "y DOUBLE": ["nan", "inf", "-inf", None, 3.5, 0.0, 1e22, 2e23, 1e-7, 1e16, 0.0001, "nan"],
    "f FLOAT": [0.5, 1.5, None, -2.25, 0.0, 1024.0, 3.5, 8.0, 2.5, 0.125, 7.0, 1.0],
    "m DECIMAL(10,2)": [0.5, None, 2.5, -2.5, 1.25, -1.35, 0, 99.99, 10, 0.01, -0.05, 3],
    "s VARCHAR": ["", None, " a b ", "\ta\u00a0", "Straße İ", "a,b,,c", "ab\n", "a%b_", "é😀٣", "aXaX", "A-12", "it's"],
    "t VARCHAR": ["a", "", None, "a", "ß", ",", "b", "%", "😀", "X", "A-12", " "],
    "b BOOLEAN": [True, False, None] * 4,
    "d DATE": [None, "2026-01-31", "2024-02-29", "1969-12-31", "2026-01-04", "2026-01-05", "2026-12-31", "1900-01-01",
               "2027-01-01", "2026-03-29", "9998-12-31", "2026-07-14"],
    "u TIMESTAMP": ["2026-01-01 23:00", None, "2024-03-01 00:00:00.000001", "1970-01-01 00:30", "2026-01-05 01:00",
                    "2025-12-20 10:20:30.5", "2027-01-01", "1899-12-31 23:59:59.999999", "2026-10-25 00:30",
                    "2026-03-29 01:00", "2026-07-14 12:00:10", "1969-07-20 20:17:40.25"],
    "z TIMESTAMPTZ": ["2026-01-01 23:00:00-02", None, "2026-10-25 00:30:00.12+00"] * 4,
    "l VARCHAR[]": [None, [], ["a"], ["a", None], [None], ["b", "é\"\n😀", "a"]] * 2,
    "r STRUCT(a INTEGER, b VARCHAR)": [None, {"a": 1, "b": None}, {"a": None, "b": "x"}] * 4,
    "o VARCHAR": [None, "{}", '{"a": 1.50}', '{"a": "x\\u00e9\\n"}', '{"a": null}', '{"a": [1, "b", null, {"c": 2.0}]}',
                  '{"a": {"z": 1, "0": true}}', " [1e2, -3] ", '{"a": 12345678901234567890}', "7", '"s"', '{"a": -0.00001}'],
}  # fmt: skip
TYPES = dict(column.split(" ", 1) for column in EDGES)
ROWS = [
    {"id": n} | {name: values[n] for name, values in zip(TYPES, EDGES.values(), strict=True)}
    for n in range(12)
]
EXPRESSIONS = {
    "arithmetic": """i + j; i - 1; i * j; i / j; i / 0; i // j; i % j; -i; h * 2; h // j; h / j; h % j; h + i; m + i; m * m;
        m / j; m - 0.001; m % 2; m // 2; m * x; x % 2; x + f; f * 2; f / 2; x // 2; 1.5 * i; i + null; y * 2; i * 3000000000;
        abs(i); abs(m); abs(y); floor(m); ceil(m); floor(x); ceil(i); trunc(x); trunc(m); sign(m); sign(y); round(x);
        round(x, 2); round(y, 1); round(x, -1); round(m, 1); round(m); round(m, 4); round(i, -1); round(f, 1)::double""",
    "floats": """sqrt(x); exp(m); ln(x); log(x); log2(j); log(2, x); power(x, 2); power(i, y); sin(m); cos(m); tan(m); asin(m);
        acos(m); atan(x); atan2(x, i); radians(x); degrees(x); pi(); isfinite(y); isinf(y); isnan(y); isfinite(i)""",
    "logic": """y > 0; y >= x; y < 0; y <= y; y = y; y <> x; y = 3.5; 1 < y; x = m; m = 2.5; i < m; f = 0.5; s < t; d < u;
        u < z; d = '2026-01-31'; i = '7'; b = true; i between 1 and j; y between 0 and 4; i in (1, 7); i not in (1, null);
        y in (3.5, x); s in ('', t); b and i > 0; b or i > 0; not b; b is true; b is not false; s is null; r is null;
        y is distinct from y; i is not distinct from j; l is distinct from ['a', null]; coalesce(i, m); coalesce(s, 'x');
        coalesce(d, u); coalesce(i, x, 0); nullif(i, j); nullif(s, ''); nullif(x, 2.5); nullif(y, y); nullif(i, 1.5);
        least(i, j); greatest(i, m, null); greatest(x, y); least(x, y); least(s, t); greatest(d, u); if(b, i, m);
        case i when 1 then 'a' when j then 'b' end; case when b then 1 when i > 2 then 2.5 else null end;
        case when id < 0 then error('never') else 1 end""",
    "text": r"""lower(s); upper(s); trim(s); ltrim(s); rtrim(s); trim(s, 'a '); ltrim(s, t); rtrim(s, t); length(s);
        substring(s, 2); substring(s, i); substring(s, i, j); substring(s, j, 2); substring(s, 0, 2); left(s, i);
        right(s, i); lpad(s, i, 'xy'); rpad(s, i, 'x'); replace(s, t, '-'); strpos(s, t); contains(s, t);
        starts_with(s, t); ends_with(s, t); md5(s); sha256(s); s || t; s || i; concat(s, t, m); concat(t);
        concat_ws('-', s, t, d); concat_ws(t, s, 'z'); s like 'a%'; s like '___'; s not like t; s ilike 'STRA%'; s like 'a\%b_';
        string_split(s, ','); split_part(s, ',', j); split_part(s, 'X', 0); 'it''s @0 {{ x }} \' || s""",
    "regex": r"""regexp_matches(s, '^\w+$'); regexp_matches(s, '\d'); regexp_matches(s, 'b$'); regexp_matches(s, 'a\s');
        regexp_matches(s, '^[^\d,-]{2,}'); regexp_matches(s, '\bb\b'); regexp_matches(s, '^...$'); regexp_matches(s, '[a&&b[]');
        regexp_matches(s, '(?i)strass'); regexp_matches(s, '^((?i)[a-c]x)a[^x]'); regexp_matches(s, '(?s)^...$');
        regexp_full_match(s, 'a|ab'); regexp_extract(s, '[A-Z]'); regexp_extract(s, '(a)(?P<n>X)?', 2);
        regexp_replace(s, 'a', '$'); regexp_replace(s, '(a)(.)', '1\2\10'); regexp_replace(s, '\W+', '_', 'g');
        regexp_replace(s, '^', '>'); regexp_replace(s, '(a)|b', '<\1>', 'g'); regexp_replace(s, 'X*$', '!')""",
    "casts": """x::varchar; y::varchar; m::varchar; try_cast(m as decimal(2,2))::varchar; h::varchar; b::varchar;
        d::varchar; u::varchar; z::varchar; x::bigint; try_cast(x as int); try_cast(y as bigint); try_cast(y as hugeint);
        try_cast(m * 10 as tinyint); try_cast(i as utinyint); m::int; try_cast(h as int); try_cast(x as decimal(10,2));
        x::decimal(38,9); try_cast(y as decimal(38,2)); m::decimal(5,1); try_cast(m as decimal(2,1)); i::decimal(5,1); m::double;
        h::double; f::double; f::int; b::int; x::boolean; i::boolean; u::date; z::date; z::timestamp; d::timestamp;
        u::timestamptz; cast(l::json as varchar); null::date; '1.5'::int; (i::varchar)::int; try_cast([s, '1'] as int[])""",
    "times": """d + 1; d - i; 1 + d; d - date '2026-01-01'; d + interval 1 month; u - interval '36' hour; d + interval 1 year;
        u + i * interval 1 day; u + interval (j) minute; z + interval 1 week; u - (d - (d + interval 1 second));
        u - d > interval 1 day; u - d between interval 1 hour and interval 1 month; u - d in (interval 1 day);
        date_diff('year', d, u); date_diff('quarter', d, u); date_diff('month', d, u); date_diff('week', d, u);
        date_diff('day', u, d); date_diff('hour', d, u); date_diff('minute', d, u); date_diff('second', d, u);
        date_diff('day', z, u); date_trunc('week', u); date_trunc('quarter', d); date_trunc('second', u);
        date_trunc('day', z); year(d); quarter(d); month(z); week(d); weekofyear(u); day(z); dayofmonth(d); dayofweek(d);
        isodow(d); dayofyear(d); hour(z); minute(u); second(u); extract(dow from u); date_part('doy', d); last_day(u);
        strftime(u, '%Y-%m-%dT%H:%M:%S %y %j'); strptime(strftime(d, '%d/%m/%Y'), '%d/%m/%Y'); try_strptime(s, '%Y%m');
        z at time zone 'Europe/Paris';
        z at time zone if(b, 'Asia/Kolkata'); u at time zone 'UTC'; current_date > d; now() > z""",
    "nested": """length(l); list_count(l); l[1]; l[-1]; l[5]; list_contains(l, t); array_to_string(l, '-'); [i, m];
        list_filter(l, lambda v: v <> t); list_transform(l, lambda v: length(v) + i); generate_series(0, i);
        length(generate_series(1, 25000 + i)); r.a; source.r.b; json_type(o); o ->> '$.a'; o ->> '$.a[0]'; o ->> '$.a[3].c';
        o ->> '$.a."0"'; o ->> '$[0]'; o ->> '$.a[*]'; try_cast(s as json)""",
}
AGGREGATES = """count(*); count(s); count(distinct j); count(*) filter (where i > 0); count_if(i > 0); sum(i); sum(m); sum(x);
    sum(f); sum(h); sum(distinct j); avg(i); avg(m); avg(x); min(y); max(y); min(s); max(d); bool_and(i > 0); bool_or(i > 0);
    stddev(m); stddev_samp(i); stddev_pop(m); variance(i); var_pop(i); median(i); median(y) filter (where isfinite(y));
    quantile_cont(x, 0.25); arg_max(s, id); arg_min(i, x); array_agg(i order by id desc);
    array_agg(distinct j order by j); string_agg(t, '|' order by id); string_agg(i order by i nulls first)"""
WINDOWS = """row_number() over (order by y desc, id); rank() over (order by j); dense_rank() over (partition by b order by j);
    ntile(5) over (order by id); percent_rank() over (order by j nulls first); cume_dist() over (order by j desc);
    lag(i) over (order by id); lead(m, 2, 0) over (order by id); lag(i ignore nulls) over (order by id);
    first_value(s) over (partition by b order by id); last_value(j ignore nulls) over (order by id);
    nth_value(i, 2) over (order by id); sum(i) over (order by j); avg(m) over (order by id rows between 2 preceding and 1 following);
    count(*) filter (where b) over (order by id rows 1 preceding); max(y) over (partition by b); sum(j) filter (where b) over ();
    count(*) over (order by d range between interval 1 day preceding and current row); median(x) over (partition by b);
    quantile_cont(i, 0.75) over (); string_agg(t, '') over (order by id)"""


def listed(text):
    return [" ".join(part.split("\n")).strip() for part in text.split(";")]


def selecting(expressions, start="id", end=""):
    columns = ", ".join(f"{text} as {ident(f'{n}: {text}')}" for n, text in enumerate(listed(expressions)))
    return {"transformations": [{"sql": f"select {start}, {columns} from source {end}"}]}


def plain(value):
    """Floats to 13 digits: the order of a sum, and each engine's `sin` or `ln`, can move the last ones."""
    if isinstance(value, dict | list | tuple):
        return tuple(map(plain, value.values() if isinstance(value, dict) else value))
    if isinstance(value, float):
        return "nan" if math.isnan(value) else f"{value + 0:.13g}"
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).isoformat()
    return int(value) if isinstance(value, Decimal) and value.as_tuple().exponent == 0 else value


QUERIES = [
    "select * exclude (l, r) replace (i + 1 as i) from source qualify row_number() over (partition by b order by id) = 1",
    "select id, i + 1 as k, k * 2 as twice, rank() over (order by k) as place from source where k > 0 qualify place < 4",
    "select b, id % 2 as odd, sum(m) as total, count(*) from source group by all having total > 0",
    "select try_cast(t as int) as n, x::varchar as v, count(*) as c from source group by 1, v",
    "select distinct j from source order by j desc limit 4",
    "select id from source order by y, id limit 11",
    "select i, s from source union all select m, d::varchar from source union select null, 'x'",
    "select j from source except all select i from source",
    "select j from source intersect select i from source",
    "with a(k) as (select i from source) select * from a full join (select j as k, id from source) b using (k)",
    "select a.id, b.id as other from source a join source b on a.y = b.y and a.b is not distinct from b.b",
    "select id, i not in (select j from source) as k, (select max(j) from source) as most from source",
    "select id from source a where not exists (select 1 from source b where b.i is not distinct from a.j)",
    "select id, item from source, unnest(l) as items(item)",
    "select id, unnest([r, r]) as each from source",
    'select id as "Id", v.* from source left join (values (1, \'a\'), (2.5, null)) as v(k, "Name") on k = id',
]


TEXTS = [
    *[
        None,
        "",
        " ",
        "ten",
        "7",
        " +7\t",
        "-0",
        "007",
        "1.5",
        "2.0",
        "-2.5",
        ".5",
        "5.",
        "1e3",
        "1_000",
        "1,000",
        "1d",
        "١٢",
    ],
    *[
        "2147483648",
        "9223372036854775808",
        "1.005",
        "nan",
        "1.2.3",
        "true",
        "No",
        " t",
        "20260714",
        "20261314",
    ],
    *["2026-07-14", " 2026/7/4 ", "2026-02-30", "14/07/2026", "2026-07-14T23:30", "2026-07-14 25:00:00"],
    *[
        "2026-07-14 23:30:15.1234567",
        "2026-07-14T23:30:00Z",
        "2026-07-14 23:30:00-02:30",
        "2026-07-14 01:00:00.5+02",
    ],
]
