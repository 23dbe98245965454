with revenue as (

    select
        regions.region_id,
        regions.region_name,
        cast(sum(payments.amount_cents) as bigint) as revenue_cents
    from {{ ref('clean_payments') }} as payments
    inner join {{ ref('dim_region') }} as regions on payments.region_id = regions.region_id
    group by regions.region_id, regions.region_name

)

select
    region_name,
    revenue_cents,
    -- A subquery cannot add or drop a row as a join could, so the Python model touches this column alone.
    (
        select max(customers.customer_count)
        from {{ ref('region_customers') }} as customers
        where customers.region_id = revenue.region_id
    ) as customer_count
from revenue
