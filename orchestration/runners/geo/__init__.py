"""What the runners of the geospatial patterns share. It needs the `geo` extra."""
