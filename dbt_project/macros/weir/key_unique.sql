{#- Fails for each key that more than one row has. -#}
{% test key_unique(model, columns=none, column_name=none) %}
{%- set key = weir_columns(columns or column_name, 'key_unique', 'columns') %}

select {{ key }}, count(*) as weir_observed
from {{ model }}
group by {{ key }}
having count(*) > 1

{% endtest %}
