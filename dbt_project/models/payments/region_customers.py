def model(dbt, session):
    payments = dbt.ref("clean_payments").df()
    return payments.groupby("region_id", as_index=False).agg(customer_count=("customer_id", "nunique"))
