import pytest

from tests.support import Space

SOURCES = """
    sources:
      - name: landing
        schema: landing
        tables: [{name: orders}, {name: events}, {name: regions}]
"""
ORDERS = """
    description: Orders that can be billed.
    owner: billing
    tenant: north
    tags: [billing]
    inputs: {orders: staged, regions: landing.regions}
    transformations:
      - lookup: {field: region, reference: regions, on: region_id, key: id, value: name}
    mappings:
      id: id
      amount: amount
      region: region
      run_id: {context: pipeline.run_id}
      project: {context: pipeline.id}
    primary_key: id
    quality:
      row_rules:
        - {name: positive, sql: amount > 0}
        - {name: small, sql: amount < 100, severity: warning}
"""
TOTALS = """
    inputs: {billable: billable}
    transformations:
      - rollup: {group_by: region, aggregations: {total: sum(amount)}}
"""
EVENTS = """
    inputs:
      events: {source: landing.events, read: delta, watermark: {cursor: day, tiebreaker: id}}
    transformations: [select: [value]]
    quality:
      row_rules: [{name: known, sql: value <> 'bad'}]
      dataset_rules: [{name: no_poison, sql: "select count(*) = 0 from source where value = 'poison'"}]
"""


@pytest.fixture(scope="session")
def published_shop(build_once):
    """A model between landing and a transform, a transform on that, a model on that, and a delta. Only read it."""

    def build(folder):
        files = {
            "models/sources.yml": SOURCES,
            "models/staged.sql": "select * exclude (_file, _row) from {{ source('landing', 'orders') }}",
            "models/best.sql": "select max(total) as total from {{ ref('totals') }}",
            "transforms/billable.yaml": ORDERS,
            "transforms/totals.yaml": TOTALS,
            "transforms/feed.yaml": EVENTS,
            "landing/orders/1.csv": "id,region_id,amount,note\n1,1,10,a\n2,1,500,b\n3,2,-4,c\n",
            "landing/regions/1.csv": "id,name\n1,East\n2,West\n",
            "landing/events/1.csv": "id,day,value\n5,2026-01-01,a\n6,2026-01-02,b\n7,2026-01-02,bad\n",
        }
        Space.of(folder, files).publish(run_id="first")

    return build_once("transforms_shop", build)


@pytest.fixture
def shop(published_shop, tmp_path):
    return published_shop.copy(tmp_path / "shop")
