{#- The arguments of an expectation, checked, as SQL. -#}

{% macro weir_column_list(given, check, argument) %}
  {%- if not given %}
    {{ exceptions.raise_compiler_error(check ~ " needs `" ~ argument ~ "`, under its `arguments:`.") }}
  {%- endif %}
  {%- set names = [] %}
  {%- for name in ([given] if given is string else given) %}
    {#- dbt has already quoted the name of a column that has `quote: true`. #}
    {%- set bare = name[1:-1] if name.startswith('"') and name.endswith('"') else name %}
    {%- do names.append('"' ~ bare | replace('"', '""') ~ '"') %}
  {%- endfor %}
  {{- return(names) }}
{% endmacro %}

{% macro weir_columns(given, check, argument) %}
  {{- return(weir_column_list(given, check, argument) | join(', ')) }}
{% endmacro %}

{% macro weir_number(given, check, argument) %}
  {#- A number that comes through `var()` arrives as text. #}
  {%- set number = given | float(none) if given is string else given %}
  {%- if number is not number or number is boolean %}
    {{ exceptions.raise_compiler_error(check ~ " needs a number as `" ~ argument ~ "`, and has: " ~ given) }}
  {%- endif %}
  {{- return(number) }}
{% endmacro %}
