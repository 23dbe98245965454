{%- set factor = weir_number(var('commercial_factor'), 'consumption', 'commercial_factor') -%}

with corrected as (
    select
        reading.subscriber,
        reading.period,
        reading.region,
        reading.type,
        {{ month_number('reading.period') }} as month_number,
        coalesce(correction.new_index, reading.index) as index_m3
    from {{ ref('deduplicated') }} as reading
    left join {{ ref('correction') }} as correction
        on correction.subscriber = reading.subscriber and correction.period = reading.period
),

differences as (
    select
        subscriber,
        period,
        region,
        type,
        index_m3 - lag(index_m3) over (partition by subscriber order by month_number) as difference_m3,
        month_number - lag(month_number) over (partition by subscriber order by month_number) as months_apart
    from corrected
)

select
    subscriber,
    period,
    region,
    type,
    cast(difference_m3 * case when type = 'commercial' then {{ factor }} else 1 end as decimal(18, 6))
        as consumption_m3
from differences
where months_apart = 1
