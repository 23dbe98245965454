{#- Stands in for `table` when a transform writes only the rows that change. Its artifact has the macro that does so. -#}
{% materialization weir_changes, default %}
  {{ run_hooks(pre_hooks, inside_transaction=True) }}
  {% do context['weir_changes_of_' ~ model.name]() %}
  {{ run_hooks(post_hooks, inside_transaction=True) }}
  {{ adapter.commit() }}
  {{ return({'relations': []}) }}
{% endmaterialization %}
