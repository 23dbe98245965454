"""The settings that users give weir in their dbt project."""
