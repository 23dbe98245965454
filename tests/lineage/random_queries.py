"""Random nested queries. Every level has the integer columns a, b and c, so that names collide on purpose."""

import random

_TABLES = (
    "select id as a, price as b, tax as c from orders",
    "select shop_id as a, buyer_id as b, ship.zip as c from orders",
    "select order_id as a, price as b, id as c from returns",
    "select shop_id as a, parent_id as b, ascii(name) % 5 as c from shops",
    "select buyer_id as a, shop_id as b, ascii(email) % 5 as c from buyers",
)
_EXPRESSIONS = (
    "{x}",
    "{x}",
    "{x} + {y}",
    "coalesce({x}, {y})",
    "case when {x} > 1 then {y} else 0 end",
    "sum({x}) over (partition by {y})::int",
    "rank() over (order by {x})",
    "({{'p': {x}, 'q': {y}}}).q",
    "[{x}, {y}][2]",
    "list_sum(list_transform([{x}], lambda v: v + {y}))::int",
    "(select max(i.b) from ({table}) i where i.a = t.{y})",
    "(t.{x} in (select c from ({table})))::int",
)
_QUERIES = (
    "select {items} from ({q}) t",
    "select {items} from ({q}) t where {x} > 0",
    "with t as ({q}) select {items} from t order by {x}, a, b, c limit 9",
    "select {x} as a, {y} as b, {z} as c from ({q}) t qualify rank() over (partition by {x} order by {z})=1",
    "select {x} as a, sum({y})::int as b, count(*) as c from ({q}) t group by all",
    "select max({x}) as a, min({y}) as b, count(*) as c from ({q}) t group by {z} having {y} > 0",
    "select max({x}) a, min({y}) b, 1 as c from ({q}) t group by {z} qualify rank() over (order by {z}) < 3",
    "select max({x}) as a, min({y}) as b, 1 as c from ({q}) t group by {z} order by {y}, a, b limit 2",
    "select distinct {x} as a, {y} as b, 1 as c from ({q}) t",
    "select l.{x} as a, r.{y} as b, {z} as c from ({q}) l {join} join ({r}) r using ({z})",
    "select * from ({q}) l {semi} join ({r}) r on l.{x} = r.{y}",
    "select * replace ({y} + 1 as {x}) from ({q}) t",
    "select * from ({q}) t where exists (select 1 from ({r}) i where {x} = t.{y} and {z} > 2)",
    "({q}) {operation} ({r})",
    "({q}) union all by name (select {x} as c, {y} as a from ({r}))",
    "select x.{x} as a, x.{y} as b, 2 as c from (select t as x from ({q}) t)",
    "select {x} as a, unnest([{y}, 1]) as b, {z} as c from ({q}) t",
)


def random_query(seed, depth=3):
    return _query(random.Random(seed), depth)


def _query(rng, depth):
    if depth == 0:
        return rng.choice(_TABLES)

    def names():
        return {key: rng.choice("abc") for key in "xyz"}

    items = (f"{rng.choice(_EXPRESSIONS).format(**names(), table=rng.choice(_TABLES))} as {n}" for n in "abc")
    template, chosen = rng.choice(_QUERIES), names()
    if "having" in template or "1 as c from ({q}) t group" in template:
        chosen["y"] = rng.choice("ab")
    return template.format(
        **chosen,
        items=", ".join(items),
        q=_query(rng, depth - 1),
        r=_query(rng, rng.randrange(depth)),
        join=rng.choice(("inner", "left", "right", "full")),
        semi=rng.choice(("semi", "anti")),
        operation=rng.choice(("union", "union all", "except", "except all", "intersect")),
    )
