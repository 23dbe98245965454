with period_totals as (
    select period, sum(total_m3) as total_m3
    from {{ ref('type_period') }}
    group by period
)

select
    regions.region,
    regions.period,
    round(cast(regions.total_m3 as double) / nullif(cast(period_totals.total_m3 as double), 0), 4) as share
from {{ ref('region_period') }} as regions
inner join period_totals on period_totals.period = regions.period
