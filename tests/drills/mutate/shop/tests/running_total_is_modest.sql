{{ config(severity='warn') }}
select * from {{ ref('order_sizes') }} where order_id = 11 and running > 10
