select subscriber, period, region, type, index, unit, _file, _row
from {{ source('landing', 'readings') }}
