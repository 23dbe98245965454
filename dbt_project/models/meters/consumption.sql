{%- set factor = weir_number(var('commercial_factor'), 'consumption', 'commercial_factor') -%}

with corrected as {% if weir_on_trino() %}{% else %}not materialized {% endif %}(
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
    select later.subscriber, later.period, later.region, later.type, later.index_m3 - earlier.index_m3 as difference_m3
    from corrected as later
    inner join corrected as earlier
        on earlier.subscriber = later.subscriber and earlier.month_number + 1 = later.month_number
)

select
    subscriber,
    period,
    region,
    type,
    cast(difference_m3 * case when type = 'commercial' then {{ factor }} else 1 end as decimal(18, 6))
        as consumption_m3
from differences
