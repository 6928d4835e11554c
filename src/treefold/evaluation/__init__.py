"""Measuring learners on rows they have not seen."""
