{#-
  Stands in for `table` when only some periods are stale. It deletes by period and not by the
  new rows' keys, so a period that has become empty is emptied.
-#}
{% materialization weir_window, default %}
  {{ run_hooks(pre_hooks, inside_transaction=False) }}
  {{ run_hooks(pre_hooks, inside_transaction=True) }}
  {% call statement('clear') %}
    delete from {{ this }} where {{ model.meta['weir_window'] }}
  {% endcall %}
  {% call statement('main') %}
    {{ config.get('sql_header') or '' }}
    insert into {{ this }} {{ compiled_code }}
  {% endcall %}
  {{ run_hooks(post_hooks, inside_transaction=True) }}
  {{ adapter.commit() }}
  {{ run_hooks(post_hooks, inside_transaction=False) }}
  {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}
