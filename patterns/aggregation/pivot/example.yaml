- title: A column for each metric
  params: {id_vars: [page], pivot_col: metric, value_col: count, values: [clicks, views], agg: sum, fill_value: 0}
  input:
    - {page: home, metric: clicks, count: 2}
    - {page: home, metric: clicks, count: 3}
    - {page: home, metric: views, count: 40}
    - {page: help, metric: views, count: 7}
  expected:
    - {page: home, count_clicks: 5, count_views: 40}
    - {page: help, count_clicks: 0, count_views: 7}
