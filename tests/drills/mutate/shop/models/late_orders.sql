select count(*) as late
from {{ ref('stg_orders') }}
where ordered_on - date '2026-01-01' = 2
