{#- Stands in for a model's materialization when its inputs turn out not to have changed. -#}
{% materialization weir_skip, default, supported_languages=['sql', 'python'] %}
  {% call noop_statement('main', 'SKIP') %}{% endcall %}
  {#- dbt expects a seed to have read its file. #}
  {% do store_result('agate_table', response='SKIP') %}
  {{ return({'relations': []}) }}
{% endmaterialization %}
