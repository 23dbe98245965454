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


{# Removes and adds the rows that the last of these staged tables lists, and drops them all.
   Each statement names a staged table, by which weir knows that it is no hook's. #}
{% macro weir_transform_write(staged, columns, identity) %}
    {% set changes = staged[-1] %}
    {% set counts = run_query(
        'select count(*) filter (where _weir_removed), count(*) filter (where _weir_added) from ' ~ changes).rows[0] %}
    {% if counts[0] %}
        {% call statement('remove') %}
            merge into {{ this }} as stored
            using (select * from {{ changes }} where _weir_removed) as removed on
            {%- for name in identity %}
                {%- set quoted = '"' ~ name | replace('"', '""') ~ '"' %}
                {{ 'and' if not loop.first }} stored.{{ quoted }} = removed.{{ quoted }}
            {%- endfor %}
            when matched then delete
        {% endcall %}
    {% endif %}
    {% if counts[1] %}
        {% set listed %}
            {%- for name in columns %}"{{ name | replace('"', '""') }}"{{ ', ' if not loop.last }}{% endfor -%}
        {% endset %}
        {% call statement('add') %}
            insert into {{ this }} ({{ listed }}) select {{ listed }} from {{ changes }} where _weir_added
        {% endcall %}
    {% endif %}
    {% for relation in staged %}
        {% call statement('tidy') %}drop table {{ relation }}{% endcall %}
    {% endfor %}
    {% call noop_statement('main', 'DELETE ' ~ counts[0] ~ ' INSERT ' ~ counts[1]) %}{% endcall %}
{% endmacro %}
