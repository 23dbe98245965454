{#-
  Fails for each cell (a group's total in a period) that is more than `tolerance` from the group's
  median. The median is over the `window` nearest periods, so years of slow growth do not trip it.
-#}
{% test volatility(
    model, column_name=none, group_column=none, tolerance=0.3, window=13, period_column=none, grain=none
) %}
{%- set period = weir_period(period_column, grain, 'volatility') %}
{%- set measure = weir_columns(column_name, 'volatility', 'column_name') %}
{%- set group = weir_column_list(group_column, 'volatility', 'group_column') if group_column else [] %}

with cells as /* weir:once */ (
    select
        {% for name in group %}{{ name }}, {% endfor -%}
        {{ weir_period_number(period.column, period.grain) }} as period_number,
        cast(sum({{ measure }}) as double) as total
    from {{ model }}
    where {{ period.column }} is not null
    group by {{ range(1, group | length + 2) | join(', ') }}
),

{{ weir_calendar('cells', weir_number(window, 'volatility', 'window')) }},

compared as (
    select
        {% for name in group %}cells.{{ name }}, {% endfor -%}
        cells.period_number,
        cells.total,
        {% if weir_on_trino() %}{{ weir_median('near.total') }}{% else %}median(near.total){% endif %} as median_total
    from cells
    inner join calendar on calendar.period_number = cells.period_number
    inner join cells as near
        on near.period_number between calendar.window_start and calendar.window_end
        {%- for name in group %}
        and near.{{ name }} is not distinct from cells.{{ name }}
        {%- endfor %}
    group by {{ range(1, group | length + 3) | join(', ') }}
)

select
    {{ weir_period_text('period_number', period.grain) }} as weir_period,
    {% for name in group %}{{ name }}, {% endfor -%}
    total,
    median_total as weir_expected,
    (total - median_total) / nullif(abs(median_total), 0) as weir_observed
from compared
where round(abs(total - median_total) - {{ weir_number(tolerance, 'volatility', 'tolerance') }} * abs(median_total), 9) > 0

{% endtest %}
