version: 1
kind: unknown
subject: region_customers
covers: f853000c735a0e63
rule_version: 9585acd3c150ff56
by: customer-analytics
date: 2026-12-25
reason: It counts distinct customers in each region. No identifier, and nothing about one person, leaves the model.
clears:
- region_id
- customer_count
