
{{ config(materialized='view') }}
{#
    Amounts arrive in cents.
#}
select
    id as order_id,
    customer_id,
    ordered_on,
    status,
    {{ dollars('cents') }} as amount
from {{ ref('raw_orders') }}
where status <> 'test'
