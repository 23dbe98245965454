select region, period, sum(consumption_m3) as total_m3
from {{ ref('consumption') }}
group by region, period
