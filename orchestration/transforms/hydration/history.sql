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


{# Whether this model goes on from the table that it left, and does not start from nothing. #}
{% macro weir_transform_continues() %}
    {{ return(not should_full_refresh() and weir_transform_columns(this) | length > 0) }}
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


{% macro weir_transform_watermark(alias) %}
    {{ return(api.Relation.create(this.database, 'weir_watermarks', model.name ~ '__' ~ alias | lower)) }}
{% endmacro %}


{# Whether this model's watermark on an input holds for its table as it is. #}
{% macro weir_transform_resumes(alias, columns) %}
    {%- set stored = weir_transform_columns(weir_transform_watermark(alias)) | list -%}
    {{ return(weir_transform_continues() and stored == columns | map('first') | map('lower') | list) }}
{% endmacro %}


{# The keys that this model has read of an input. Without them, a model that appends would repeat its rows. #}
{% macro weir_transform_seen(alias, columns, appends) -%}
    {%- set resumes = weir_transform_resumes(alias, columns) -%}
    {%- if appends and not resumes and weir_transform_continues() -%}
        {{ exceptions.raise_compiler_error(
            "Its table was built under another watermark on '" ~ alias ~ "', or none, so rows would be repeated. "
            ~ "Build it again from nothing: weir transform run " ~ model.name ~ " --full-refresh") }}
    {%- endif -%}
    {{ weir_transform_rows(weir_transform_watermark(alias), columns, resumes) }}
{%- endmacro %}


{# A pre-hook: a watermark that does not hold is dropped. #}
{% macro weir_transform_forget(alias, columns) %}
    {% if not weir_transform_resumes(alias, columns) %}
        drop table if exists {{ weir_transform_watermark(alias) }}
    {% endif %}
{% endmacro %}
