{#-
  Stands in for `table` when only some periods are stale. It deletes by period and not by the
  new rows' keys, so a period that has become empty is emptied.
-#}
{% materialization weir_window, default %}
  {% call statement('clear') %}
    delete from {{ this }} where {{ model.meta['weir_window'] }}
  {% endcall %}
  {% call statement('main') %}
    {{ config.get('sql_header') or '' }}
    insert into {{ this }} {{ compiled_code }}
  {% endcall %}
  {% for query in model.meta.get('weir_batches', []) %}
    {% call statement('batch') %}insert into {{ this }} {{ query }}{% endcall %}
  {% endfor %}
  {{ adapter.commit() }}
  {#- Naming the table here would have dbt take it for the only one of a schema that it has not listed. #}
  {{ return({'relations': []}) }}
{% endmaterialization %}
