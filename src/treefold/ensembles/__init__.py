"""Learners that combine many trees."""
