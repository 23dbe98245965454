{# A relation's column types, by name in lower case; none if it does not exist.
   The adapter's own way finds that out from an error, which would end the model's transaction. #}
{% macro weir_transform_columns(relation) %}
    {% if not execute %}{{ return({}) }}{% endif %}
    {% set query %}
        select lower(column_name), data_type from information_schema.columns
        where table_catalog = '{{ relation.database | replace("'", "''") }}'
            and lower(table_schema) = '{{ relation.schema | lower | replace("'", "''") }}'
            and lower(table_name) = '{{ relation.identifier | lower | replace("'", "''") }}'
        order by ordinal_position
    {% endset %}
    {{ return(dict(run_query(query).rows | map('list'))) }}
{% endmacro %}


{# A relation's rows as these [name, type] columns, with NULL for one that it lacks; or no rows.
   A value that a new type would alter stops the run. #}
{% macro weir_transform_rows(relation, columns, usable) -%}
    {%- set present = weir_transform_columns(relation) if usable else {} -%}
    (select
    {%- for name, type in columns %}
        {%- set quoted = '"' ~ name | replace('"', '""') ~ '"' %}
        {%- set stored = present.get(name | lower) %}
        {% if stored is none -%}
            cast(null as {{ type }})
        {%- elif stored == type -%}
            {{ quoted }}
        {%- else -%}
            case when try_cast(try_cast({{ quoted }} as {{ type }}) as {{ stored }}) is not distinct from {{ quoted }}
                then try_cast({{ quoted }} as {{ type }})
                else error('{{ ("The column " ~ quoted ~ " is now " ~ type) | replace("'", "''") }}, and the table holds values that are not. Declare its type.')
            end
        {%- endif %} as {{ quoted }}{{ ',' if not loop.last }}
    {%- endfor %}
    {{ 'from ' ~ relation if present else 'where false' }})
{%- endmacro %}


{# A pre-hook: a watermark that does not hold is dropped. #}
{% macro weir_transform_forget(alias, columns) %}
    {% if not weir_transform_resumes(alias, columns) %}
        drop table if exists {{ weir_transform_watermark(alias) }}
    {% endif %}
{% endmacro %}


{# Stores a query's rows while this model is built, and returns their table. #}
{% macro weir_transform_stage(step, query) %}
    {% set relation = 'temp.main.' ~ adapter.quote(this.identifier ~ '__dbt_' ~ step) %}
    {% call statement(step) %}create or replace temp table {{ relation }} as {{ query }}{% endcall %}
    {{ return(relation) }}
{% endmacro %}
