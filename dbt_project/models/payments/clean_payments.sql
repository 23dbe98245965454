select
    payment_id,
    customer_id,
    region_id,
    amount_cents,
    paid_on
from {{ source('landing', 'payments') }}
where status in ('paid', 'settled')
