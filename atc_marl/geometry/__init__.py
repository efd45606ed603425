"""Geometry on the sphere and in a world's flat map."""
