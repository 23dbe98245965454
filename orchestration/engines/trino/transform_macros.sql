{# Where a table was when this build began, or none. A build on Trino may write it anew, elsewhere. #}
{% macro weir_transform_earlier(relation) %}
    {% if not execute %}{{ return(none) }}{% endif %}
    {% set kind = 'watermarks' if relation.schema == 'weir_watermarks' else 'models' %}
    {% set schema = fromjson(env_var('WEIR_RUN_HISTORY', '{}')).get(kind, {}).get(relation.identifier | lower) %}
    {{ return(api.Relation.create(this.database, schema, relation.identifier | lower) if schema else none) }}
{% endmacro %}


{# A relation's column types, by name; none if it does not exist. #}
{% macro weir_transform_columns(relation) %}
    {% set earlier = weir_transform_earlier(relation) %}
    {% if earlier is none %}{{ return({}) }}{% endif %}
    {% set query %}
        select column_name, data_type from {{ adapter.quote(earlier.database) }}.information_schema.columns
        where table_schema = '{{ earlier.schema | replace("'", "''") }}' and table_name = '{{ earlier.identifier }}'
        order by ordinal_position
    {% endset %}
    {{ return(dict(run_query(query).rows | map('list'))) }}
{% endmacro %}


{# A relation's rows as these [name, type] columns, with NULL for one that it lacks; or no rows.
   A value that a new type would alter stops the run, as does one that Trino spells otherwise than DuckDB. #}
{% macro weir_transform_rows(relation, columns, usable) -%}
    {%- set present = weir_transform_columns(relation) if usable else {} -%}
    (select
    {%- for name, type in columns %}
        {%- set quoted = '"' ~ name | replace('"', '""') ~ '"' %}
        {%- set stored = present.get(name) %}
        {% if stored is none -%}
            cast(null as {{ type }})
        {%- elif stored | replace('"', '') == type | replace('"', '') -%}
            {{ quoted }}
        {%- else -%}
            {%- set respelt = type == 'varchar' and stored.startswith(('double', 'real', 'time')) -%}
            {%- set converted = 'try_cast(' ~ ('null' if respelt else quoted) ~ ' as ' ~ type ~ ')' -%}
            case when try_cast({{ converted }} as {{ stored }}) is not distinct from {{ quoted }} then {{ converted }}
                else fail('{{ ("The column " ~ quoted ~ " is now " ~ type) | replace("'", "''") }}, and the table holds values that are not. Declare its type.')
            end
        {%- endif %} as {{ quoted }}{{ ',' if not loop.last }}
    {%- endfor %}
    {{ 'from ' ~ weir_transform_earlier(relation) if present else 'where false' }})
{%- endmacro %}


{# Where this build writes a watermark. #}
{% macro weir_transform_next_watermark(alias) %}
    {% set schema = fromjson(env_var('WEIR_RUN_HISTORY', '{}')).get('schema') if execute else none %}
    {{ return(api.Relation.create(this.database, schema or 'none', weir_transform_watermark(alias).identifier)) }}
{% endmacro %}


{# Stores a query's rows while this model is built, and returns their table. The sweep drops one that a failure leaves. #}
{% macro weir_transform_stage(step, query) %}
    {% set relation = api.Relation.create(this.database, this.schema, this.identifier | lower ~ '__dbt_' ~ step) %}
    {% call statement(step) %}create or replace table {{ relation }} as {{ query }}{% endcall %}
    {{ return(relation) }}
{% endmacro %}
