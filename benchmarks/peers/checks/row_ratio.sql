with delivered as (
    select distinct period from {{ ref('raw_reading') }}
),

counts as (
    select period, count(*) as row_count from {{ ref('consumption') }} group by period
)

select delivered.period, counts.row_count
from delivered
left join counts on counts.period = delivered.period
where delivered.period > (select min(period) from delivered)
    and abs(coalesce(counts.row_count, 0) / (select median(row_count) from counts) - 1) > 0.02
