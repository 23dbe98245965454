select
    region_id,
    trim(region_name) as region_name
from {{ source('landing', 'regions') }}
