with delivered as (
    select
        subscriber,
        period,
        new_index,
        row_number() over (partition by subscriber, period order by _file desc, _row desc) as recency
    from {{ source('landing', 'corrections') }}
    where new_index is not null
)

select subscriber, period, new_index
from delivered
where recency = 1
    and exists (
        select 1
        from {{ ref('screened') }} as screened
        where screened.subscriber = delivered.subscriber and screened.period = delivered.period
    )
