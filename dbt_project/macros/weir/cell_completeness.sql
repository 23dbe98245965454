{#-
  Fails for each group and period that has no row.

  A group is expected from the first period in which it is seen until `retire_after` periods after
  the last, so a new group does not fail the past and a closed one does not fail for ever.
-#}
{% test cell_completeness(
    model, group_column=none, column_name=none, retire_after=3,
    period_column=none, grain=none, periods_from=none, skip_first=0
) %}
{%- set period = weir_period(period_column, grain, 'cell_completeness') %}
{%- set group = weir_column_list(group_column or column_name, 'cell_completeness', 'group_column') %}

with cells as /* weir:once */ (
    {{ weir_periods_of(model, period, group) }}
),

{% if periods_from -%}
delivered as /* weir:once */ (
    {{ weir_periods_of(periods_from, period, group, skip_first) }}
),
{%- endif %}

{{ weir_calendar('cells', 1, periods_from and 'delivered') }},

lives as (
    select {{ group | join(', ') }}, min(period_number) as first_seen, max(period_number) as last_seen
    from (select * from cells {%- if periods_from %} union all select * from delivered{% endif %}) as seen
    where {% for name in group %}{{ name }} is not null{{ ' and ' if not loop.last }}{% endfor %}
    group by {{ group | join(', ') }}
)

select
    {{ weir_period_text('calendar.period_number', period.grain) }} as weir_period,
    {% for name in group %}lives.{{ name }}{{ ', ' if not loop.last }}{% endfor %}
from lives
inner join calendar
    on calendar.period_number between lives.first_seen
    and lives.last_seen + {{ weir_number(retire_after, 'cell_completeness', 'retire_after') }}
left join cells
    on cells.period_number = calendar.period_number
    {%- for name in group %}
    and cells.{{ name }} = lives.{{ name }}
    {%- endfor %}
where cells.period_number is null

{% endtest %}
