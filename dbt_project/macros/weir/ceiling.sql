{#- Fails for each row whose value is above `max_value`. -#}
{% test ceiling(model, column_name=none, max_value=none) %}
{%- set measure = weir_columns(column_name, 'ceiling', 'column_name') %}

select *, {{ measure }} as weir_observed
from {{ model }}
where {{ measure }} > {{ weir_number(max_value, 'ceiling', 'max_value') }}

{% endtest %}
