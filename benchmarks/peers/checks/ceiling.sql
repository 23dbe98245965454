select * from {{ ref('consumption') }} where consumption_m3 > 200
