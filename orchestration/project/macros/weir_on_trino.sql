{#-
  Opens a branch that only Trino takes: `if weir_on_trino()`, with an optional `else`, and no other `if` inside.
  Such a branch is no part of a rule version on DuckDB.
-#}
{% macro weir_on_trino() %}
  {{- return(target.type == 'trino') }}
{% endmacro %}
