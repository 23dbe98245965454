select type, period, sum(consumption_m3) as total_m3
from {{ ref('consumption') }}
group by type, period
