with spent as (
    select customer_id, sum(amount) as amount
    from {{ ref('paid_orders') }}
    group by 1
)
select
    c.id as customer_id,
    c.region,
    coalesce(spent.amount, 0) as spent
from {{ ref('raw_customers') }} as c
left join spent
    on spent.customer_id = c.id
