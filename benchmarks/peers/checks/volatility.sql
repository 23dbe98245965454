select region, period, total_m3
from {{ ref('region_period') }}
qualify abs(total_m3 / median(total_m3) over (partition by region) - 1) > 0.3
