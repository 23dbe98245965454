version: 1

# The share of model columns whose lineage must be known for a run to publish.
min_coverage: 0.5

audiences:
  finance:
    description: The finance team.
    clearance: internal
  partners:
    description: Resellers, outside the company.
    clearance: public
