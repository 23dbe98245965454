select subscriber, cast(substr(period, 1, 4) as integer) as year, sum(consumption_m3) as total_m3
from {{ ref('consumption') }}
group by 1, 2
