{# Whether this model goes on from the table that it left, and does not start from nothing. #}
{% macro weir_transform_continues() %}
    {{ return(not should_full_refresh() and weir_transform_columns(this) | length > 0) }}
{% endmacro %}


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
