select region, max(email) as email, max(salary) as salary
from {{ ref('raw_customers') }}
group by 1
