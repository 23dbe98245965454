select region, cast(round(avg(total_m3), 2) as decimal(18, 2)) as avg_m3
from {{ ref('region_period') }}
group by region
