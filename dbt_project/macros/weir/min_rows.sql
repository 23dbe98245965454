{#- Fails when a table has fewer than `rows` rows. For a table whose periods have no steady count. -#}
{% test min_rows(model, rows=none) %}

select count(*) as weir_observed
from {{ model }}
having count(*) < {{ weir_number(rows, 'min_rows', 'rows') }}

{% endtest %}
