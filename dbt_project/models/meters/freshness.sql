select
    (select count(*) from {{ ref('raw_reading') }}) as raw_rows,
    (select count(*) from {{ ref('region_serving') }}) as served_regions
