- title: A row for each metric
  params: {id_vars: [page], value_vars: [clicks, views], key_field: metric, value_field: count}
  input:
    - {page: home, clicks: 5, views: 40}
    - {page: help, clicks: null, views: 7}
  expected:
    - {page: home, metric: clicks, count: 5}
    - {page: home, metric: views, count: 40}
    - {page: help, metric: views, count: 7}
