{#-
  Fails for each period whose row count is more than `tolerance` off the expected count.

  The expected count is the median of the `window` nearest periods' counts, each first carried to
  this period at the median rate of growth. So a few bad periods do not move it, and steady growth
  of up to `max_growth` a period does not trip it, even in the newest period.
-#}
{% test row_ratio(
    model, tolerance=0.02, window=7, max_growth=0.05,
    period_column=none, grain=none, periods_from=none, skip_first=0
) %}
{%- set period = weir_period(period_column, grain, 'row_ratio') %}
{%- set growth_limit = weir_number(max_growth, 'row_ratio', 'max_growth') %}

with counts as /* weir:once */ (
    select {{ weir_period_number('period_value', period.grain) }} as period_number, sum(row_count) as row_count
    from (
        select {{ period.column }} as period_value, count(*) as row_count
        from {{ model }}
        where {{ period.column }} is not null
        group by 1
    ) as by_value
    group by 1
),

{% if periods_from -%}
delivered as /* weir:once */ (
    {{ weir_periods_of(periods_from, period, [], skip_first) }}
),
{%- endif %}

{{ weir_calendar('counts', weir_number(window, 'row_ratio', 'window'), periods_from and 'delivered') }},

growth as (
    select
        calendar.period_number,
        case
            when count(*) < 3 then 1
            else least(greatest(
                {% if weir_on_trino() %}{{ weir_median('cast(later.row_count as double) / earlier.row_count') }}
                {%- else %}median(later.row_count / earlier.row_count){% endif %},
                1 - {{ growth_limit }}), 1 + {{ growth_limit }})
        end as rate
    from calendar
    inner join counts as later
        on later.period_number between calendar.window_start - 2 and calendar.window_end + 3
    inner join counts as earlier on earlier.period_number = later.period_number - 1
    group by 1
),

expected as (
    select
        calendar.period_number,
        {% if weir_on_trino() %}{{ weir_median(
            'counts.row_count * power(coalesce(growth.rate, 1), calendar.period_number - counts.period_number)'
        ) }}{% else %}median(
            counts.row_count * power(coalesce(growth.rate, 1), calendar.period_number - counts.period_number)
        ){% endif %} as row_count
    from calendar
    left join growth on growth.period_number = calendar.period_number
    left join counts on counts.period_number between calendar.window_start and calendar.window_end
    group by 1
)

select
    {{ weir_period_text('expected.period_number', period.grain) }} as weir_period,
    coalesce(counts.row_count, 0) as row_count,
    round(expected.row_count) as weir_expected,
    coalesce(counts.row_count / expected.row_count, 0) - 1 as weir_observed
from expected
left join counts on counts.period_number = expected.period_number
where counts.row_count is null
    {#- Rounding keeps a count that is exactly on the limit from failing by a floating-point error. #}
    or round(abs(counts.row_count / expected.row_count - 1), 9) > {{ weir_number(tolerance, 'row_ratio', 'tolerance') }}

{% endtest %}
