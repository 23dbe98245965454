select *
from {{ ref('raw_reading') }}
where subscriber is not null
    and period is not null
    and region is not null
    and index is not null
    and unit is not null
