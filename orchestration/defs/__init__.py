"""Assets, checks, jobs, the schedule and the sensor. The only package that imports Dagster."""
