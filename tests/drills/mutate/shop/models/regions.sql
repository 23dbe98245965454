select region, min(customer_id) as first_customer, max(spent) as most
from {{ ref('customers') }}
group by 1
