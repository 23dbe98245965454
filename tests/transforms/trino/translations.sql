-- `/` divides integers as floats, and `//` truncates.
select id / 2 as half, id // 2 as whole from source;
select
  (cast(t1."id" as double) / 2.0e0) as "half",
  cast((t1."id" - t1."id" % 2) / 2 as bigint) as "whole"
from "source" as t1;

-- A sum of integers is 128 bits wide, and an average is a float.
select sum(id) as total, avg(price) as mean from source;
select
  sum(cast(t1."id" as decimal(38,0))) as "total",
  (cast(sum(cast(t1."price" as decimal(38,2))) * 100 as double) / (count(t1."price") * 1e2)) as "mean"
from "source" as t1;

-- NaN is greater than any other number.
select x > 1 as is_large, x = 1 as is_one from source;
select
  (t1."x" > 1.0e0 or is_nan(t1."x") and not is_nan(1.0e0)) as "is_large",
  (t1."x" = 1.0e0) as "is_one"
from "source" as t1;

-- `max` gives NaN where there is one.
select max(x) as largest from source;
select
  if(bool_or(is_nan(t1."x")), cast(nan() as double), max(t1."x")) as "largest"
from "source" as t1;

-- A decimal keeps DuckDB's type.
select price * 2 as doubled, round(price, 1) as rounded from source;
select
  cast(t1."price" * 2 as decimal(18,2)) as "doubled",
  cast(round(cast(t1."price" as decimal(38,2)), 1) as decimal(10,1)) as "rounded"
from "source" as t1;

-- `concat` and `greatest` skip NULL.
select concat(name, '-', id) as label, greatest(id, 0) as floor_ from source;
select
  concat_ws('', t1."name", '-', cast(t1."id" as varchar)) as "label",
  element_at(array_sort(filter(array[t1."id", cast('0' as bigint)], _item -> _item is not null)), -1) as "floor_"
from "source" as t1;

-- `trim` removes spaces, but no tabs or line ends.
select trim(name) as trimmed from source;
select
  trim(t1."name", U&' \00A0\1680\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200A\202F\205F\3000') as "trimmed"
from "source" as t1;

-- A negative position counts from the end.
select left(name, -1) as head, split_part(name, ',', -1) as tail from source;
select
  substr(t1."name", 1, if(cast('-1' as bigint) < 0, length(t1."name") + cast('-1' as bigint), cast('-1' as bigint))) as "head",
  if(split(t1."name", ',') is not null and cast('-1' as bigint) is not null, coalesce(element_at(split(t1."name", ','), nullif(cast('-1' as bigint), 0)), '')) as "tail"
from "source" as t1;

-- `ilike` and `contains`.
select name ilike 'a%' as starts, contains(name, 'b') as has from source;
select
  (lower(t1."name") like lower('a%')) as "starts",
  (strpos(t1."name", 'b') > 0) as "has"
from "source" as t1;

-- RE2's classes are ASCII, and its `$` is the end of the text.
select regexp_matches(name, '^\d+\s\w$') as fits from source;
select
  regexp_like(t1."name", '\A[0-9]+[ \t\n\f\r][0-9A-Za-z_]\z') as "fits"
from "source" as t1;

-- A flag ends with its group.
select regexp_full_match(name, '((?i)ok)a.') as fits from source;
select
  regexp_like(t1."name", '\A(?:([ooO][kkKK])a[^\n])\z') as "fits"
from "source" as t1;

-- Without `g`, only the first match is replaced.
select regexp_replace(name, '(a)b', '\1$') as once from source;
select
  regexp_replace(t1."name", '\A((?:[^\n]|\n)*?)(?:(a)b)', '$1$2\$') as "once"
from "source" as t1;

-- A backslash before a quote is written as an escape.
select name || '\''' as marked from source;
select
  (t1."name" || U&'\005C''') as "marked"
from "source" as t1;

-- Text that may be a rare spelling of a boolean or a number is not guessed at.
select try_cast(name as boolean) as flag, try_cast(name as double) as number from source;
select
  t1._weir_read_1 as "flag",
  t1._weir_read_2 as "number"
from (
  select *,
    case when translate(t1."name", 'AEFLNORSTUY', 'aeflnorstuy') in ('true', 't', 'yes', 'y', '1') then true when translate(t1."name", 'AEFLNORSTUY', 'aeflnorstuy') in ('false', 'f', 'no', 'n', '0') then false end as _weir_read_1,
    case when regexp_like(t1."name", '\A[\t-\r ]*(?:(?:[+-]?(?:[0-9]+(?:_[0-9]+)*(?:\.(?:[0-9]+(?:_[0-9]+)*)?)?|\.[0-9]+(?:_[0-9]+)*)(?:[eE][+-]?[0-9]+)?|[+-]?(?i:inf|infinity|nan))[\t-\r ]*\z)') then cast(regexp_replace(regexp_replace(regexp_replace(t1."name", '[\t-\r _]'), '(?i)inf.*', 'Infinity'), '(?i)nan', 'NaN') as double) when regexp_like(t1."name", '\A[\t-\r ]*(?:(?:[+-]?(?:[0-9]+(?:_[0-9]+)*(?:\.(?:[0-9]+(?:_[0-9]+)*)?)?|\.[0-9]+(?:_[0-9]+)*)[eE][+-]?[0-9]+(?:_[0-9]+)*|[+-]?(?i:nan)\(\w*\)|\+-.+)[\t-\r ]*\z)') then fail('On Trino, weir does not read ''' || t1."name" || ''' as DOUBLE. Rewrite it in an earlier step.') end as _weir_read_2
  from "source" as t1
) as t1;

-- `cast` fails where `try_cast` gives NULL.
select cast(id as integer) as small from source;
select
  coalesce(try_cast(t1."id" as integer), if(t1."id" is not null, fail('A value can''t be converted to INTEGER.'))) as "small"
from "source" as t1;

-- `date_diff` counts the boundaries crossed.
select date_diff('month', day, seen) as months from source;
select
  date_diff('month', date_trunc('month', cast(t1."day" as timestamp(6))), date_trunc('month', t1."seen")) as "months"
from "source" as t1;

-- A date plus a number is a date, and plus an interval a timestamp.
select day + 1 as tomorrow, day + interval 1 month as later from source;
select
  date_add('day', cast('1' as bigint), t1."day") as "tomorrow",
  date_add('month', (cast('1' as bigint)), cast(t1."day" as timestamp(6))) as "later"
from "source" as t1;

-- Sunday is 0, and minutes are `%i`.
select dayofweek(day) as weekday, strftime(seen, '%H:%M') as clock from source;
select
  (day_of_week(cast(t1."day" as timestamp(6))) % 7) as "weekday",
  date_format(date_trunc('second', t1."seen"), '%H:%i') as "clock"
from "source" as t1;

-- A star is expanded.
select * exclude (x, price, seen, tags) replace (lower(name) as name) from source;
select
  t1."id",
  lower(t1."name") as "name",
  t1."day"
from "source" as t1;

-- An alias can be read by the rest of its query.
select id + 1 as next_id from source where next_id > 2;
select
  (t1."id" + cast('1' as bigint)) as "next_id"
from "source" as t1
where ((t1."id" + cast('1' as bigint)) > 2);

-- `group by all` names its keys.
select name, count(*) filter (where id > 0) as n from source group by all;
select
  t1."name",
  count(*) filter (where (t1."id" > 0)) as "n"
from "source" as t1
group by 1;

-- QUALIFY becomes an outer query, and NULL sorts last.
select id from source qualify row_number() over (partition by name order by seen desc) = 1;
select
  kept."id"
from (
  select
    t1."id",
    (row_number() over (partition by t1."name" order by t1."seen" desc nulls last) = 1) as "_weir_keep"
  from "source" as t1
) as kept
where _weir_keep;

-- USING becomes ON, and a full join merges its key.
select id, b.name from source as a full join source as b using (id);
select
  coalesce(t1."id", t2."id") as "id",
  t2."name"
from "source" as t1
full join "source" as t2 on (t1."id" = t2."id");

-- `unnest` becomes a join.
select id, unnest(tags) as tag from source;
select
  t1."id",
  t2.item as "tag"
from "source" as t1
cross join unnest(t1."tags") as t2(item);

-- The sides of a union are cast to one type.
select id as n from source union all select x from source;
(
  select
    cast(given."n" as double) as "n"
  from (
    select
      t1."id" as "n"
    from "source" as t1
  ) as given
) union all (
  select
    t2."x"
  from "source" as t2
);

-- An order counts only with a limit.
select name from source order by id desc limit 3;
select
  kept."name"
from (
  select
    t1."name",
    t1."id" as "_weir_order_0"
  from "source" as t1
) as kept
order by kept."_weir_order_0" desc nulls last
limit 3;

-- A median is exact.
select median(x) as middle from source;
select
  if(cardinality(array_sort(filter(array_agg(t1."x"), _item -> _item is not null))) > 0, if(((cardinality(array_sort(filter(array_agg(t1."x"), _item -> _item is not null))) - 1) * 0.5e0) % 1 = 0, element_at(array_sort(filter(array_agg(t1."x"), _item -> _item is not null)), cast(floor(((cardinality(array_sort(filter(array_agg(t1."x"), _item -> _item is not null))) - 1) * 0.5e0)) as integer) + 1), element_at(array_sort(filter(array_agg(t1."x"), _item -> _item is not null)), cast(floor(((cardinality(array_sort(filter(array_agg(t1."x"), _item -> _item is not null))) - 1) * 0.5e0)) as integer) + 1) * (1 - ((cardinality(array_sort(filter(array_agg(t1."x"), _item -> _item is not null))) - 1) * 0.5e0) % 1) + element_at(array_sort(filter(array_agg(t1."x"), _item -> _item is not null)), cast(ceil(((cardinality(array_sort(filter(array_agg(t1."x"), _item -> _item is not null))) - 1) * 0.5e0)) as integer) + 1) * (((cardinality(array_sort(filter(array_agg(t1."x"), _item -> _item is not null))) - 1) * 0.5e0) % 1))) as "middle"
from "source" as t1;
