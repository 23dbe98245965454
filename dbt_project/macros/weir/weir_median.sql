{#- The exact median on Trino, whose own is approximate. It holds a group's values, so it is for few of them. -#}
{% macro weir_median(value) -%}
  {%- set count = 'count(' ~ value ~ ')' -%}
  {%- set sorted = 'array_sort(array_agg(cast(' ~ value ~ ' as double)))' -%}
  if({{ count }} > 0, ({{ sorted }}[({{ count }} + 1) / 2] + {{ sorted }}[{{ count }} / 2 + 1]) / 2)
{%- endmacro %}
