select subscriber, period
from {{ ref('consumption') }}
group by subscriber, period
having count(*) > 1
