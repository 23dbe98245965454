"""The warehouse on Trino: Iceberg tables, and schemas of views that pin their snapshots."""
