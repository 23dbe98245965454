with delivered as (
    select distinct region, period from {{ ref('raw_reading') }} where region is not null
)

select regions.region, periods.period
from (select distinct region from delivered) as regions
cross join (select distinct period from delivered) as periods
left join {{ ref('region_period') }} as cells on cells.region = regions.region and cells.period = periods.period
where periods.period > (select min(period) from delivered) and cells.region is null
