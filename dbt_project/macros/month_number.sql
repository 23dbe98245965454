{#- A `2026-07` period as a count of months, so that consecutive months differ by 1. -#}
{% macro month_number(period) -%}
  cast(substr({{ period }}, 1, 4) as integer) * 12 + cast(substr({{ period }}, 6, 2) as integer)
{%- endmacro %}
