"""Models in other formats and languages."""
