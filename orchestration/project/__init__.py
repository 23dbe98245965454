"""The dbt project: what is in it, and running it. The only package that imports dbt."""
