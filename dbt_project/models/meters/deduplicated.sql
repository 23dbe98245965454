with screened as (
    select * from {{ ref('screened') }}
),

-- Few keys repeat, so finding those first spares a sort of every row.
repeated as (
    select subscriber, period
    from screened
    group by subscriber, period
    having count(*) > 1
),

superseded as (
    select period, _file, _row
    from (
        select
            screened.period,
            screened._file,
            screened._row,
            row_number() over (
                partition by screened.subscriber, screened.period
                order by screened._file desc, screened._row desc
            ) as recency
        from screened
        inner join repeated
            on repeated.subscriber = screened.subscriber and repeated.period = screened.period
    ) as ranked
    where recency > 1
)

select subscriber, period, region, type, index, unit
from screened
where not exists (
    select 1
    from superseded
    where superseded.period = screened.period
        and superseded._file = screened._file
        and superseded._row = screened._row
)
