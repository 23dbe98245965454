select
    order_id,
    case
        {% for name, least in [('large', 50), ('medium', 10)] %}
        when amount >= {{ least }} then '{{ name }}'
        {% endfor %}
        else 'small'
    end as size,
    sum(amount) over (order by order_id) as running
from {{ ref('stg_orders') }}
