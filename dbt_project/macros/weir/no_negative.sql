{#- Fails for each row whose value is below 0. -#}
{% test no_negative(model, column_name=none) %}
{%- set measure = weir_columns(column_name, 'no_negative', 'column_name') %}

select *, {{ measure }} as weir_observed
from {{ model }}
where {{ measure }} < 0

{% endtest %}
