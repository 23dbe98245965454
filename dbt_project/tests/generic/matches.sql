{#- Fails for each row whose `columns` match no row of `to`. -#}
{% test matches(model, to, columns) %}

select delivered.*
from {{ model }} as delivered
where not exists (
    select 1
    from {{ to }} as known
    where {% for column in columns %}known.{{ column }} = delivered.{{ column }}{{ ' and ' if not loop.last }}{% endfor %}
)

{% endtest %}
