{{ config(materialized='incremental') }}
select ordered_on, count(distinct customer_id) as buyers
from {{ ref('stg_orders') }}
{% if is_incremental() %}
where ordered_on > (select max(ordered_on) from {{ this }})
{% endif %}
group by 1
