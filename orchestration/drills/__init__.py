"""Drills: inject a fault into a throwaway candidate, and see which checks notice."""
