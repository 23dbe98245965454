{#- The exact median of an expression, as an aggregate. -#}
{% macro weir_median(value) -%}
  {%- if target.type == 'trino' -%}
    {%- set sorted = 'array_sort(array_agg(' ~ value ~ ') filter (where ' ~ value ~ ' is not null))' -%}
    {%- set size = 'nullif(count(' ~ value ~ '), 0)' -%}
    ((element_at({{ sorted }}, ({{ size }} + 1) / 2) + element_at({{ sorted }}, {{ size }} / 2 + 1)) / 2)
  {%- else -%}
    median({{ value }})
  {%- endif -%}
{%- endmacro %}
