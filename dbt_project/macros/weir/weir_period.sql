{#- Periods in SQL. A period's number counts months or days, so consecutive periods differ by 1. -#}

{#- The period column and grain of a check: its own arguments, or else those that its model declares. -#}
{% macro weir_period(period_column, grain, check) %}
  {%- set declared = {} %}
  {%- if execute %}
    {%- set unique_id = model.get('attached_node') or model.depends_on.nodes[-1] %}
    {%- set tested = graph.nodes.get(unique_id) or graph.sources.get(unique_id) %}
    {%- do declared.update(tested.meta.get('weir') or {}) %}
    {%- do declared.update((tested.config.get('meta') or {}).get('weir') or {}) %}
  {%- endif %}
  {{- return({
      'column': weir_columns(period_column or declared.get('period') or 'period', check, 'period_column'),
      'grain': grain or declared.get('grain') or 'month',
  }) }}
{% endmacro %}

{% macro weir_period_number(value, grain) -%}
  {%- set text = 'cast(' ~ value ~ ' as varchar)' -%}
  {%- if grain == 'day' -%}
    date_diff('day', date '1970-01-01', cast(substr({{ text }}, 1, 10) as date))
  {%- else -%}
    (cast(substr({{ text }}, 1, 4) as bigint) * 12 + cast(substr({{ text }}, 6, 2) as bigint) - 1)
  {%- endif -%}
{%- endmacro %}

{% macro weir_period_text(number, grain) -%}
  {%- if grain == 'day' -%}
    substr(cast(date '1970-01-01' + {{ number }} * interval '1' day as varchar), 1, 10)
  {%- else -%}
    substr(cast(date '2000-01-01' + ({{ number }} - 24000) * interval '1' month as varchar), 1, 7)
  {%- endif -%}
{%- endmacro %}

{#- Each period, or each group and period, that a relation has. Its first periods count as the one after them. -#}
{% macro weir_periods_of(relation, period, group, skip_first=0) -%}
  {%- set number = weir_period_number('period_value', period.grain) -%}
    select distinct
        {% for name in group %}{{ name }}, {% endfor -%}
        greatest({{ number }}, min({{ number }}) over () + {{ weir_number(skip_first, 'a check', 'skip_first') }})
            as period_number
    from (
        select distinct {% for name in group %}{{ name }}, {% endfor %}{{ period.column }} as period_value
        from {{ relation }}
        where {{ period.column }} is not null
    ) as by_value
{%- endmacro %}

{#-
  The CTE `calendar`: every period from the first of `cte` to its last, with the `window` periods nearest it.
  If the CTE `reference` spans more periods than `cte`, one is missing at an end, and the calendar covers both.
-#}
{% macro weir_calendar(cte, window, reference=none) -%}
{%- set reach = (window | int - 1) // 2 -%}
bounds as (
    select min(period_number) as first_number, max(period_number) as last_number
    from (
        select period_number from {{ cte }}
        {%- if reference %}
        union all
        select period_number from {{ reference }}
        where (select max(period_number) - min(period_number) from {{ reference }})
            > (select max(period_number) - min(period_number) from {{ cte }})
        {%- endif %}
    ) as spanned
),

calendar as (
    select
        period_number,
        greatest(first_number, least(period_number - {{ reach }}, last_number - {{ 2 * reach }})) as window_start,
        least(last_number, greatest(period_number + {{ reach }}, first_number + {{ 2 * reach }})) as window_end
    from bounds
    cross join unnest({% if weir_on_trino() %}sequence{% else %}generate_series{% endif %}(first_number, last_number))
        as numbers (period_number)
)
{%- endmacro %}
