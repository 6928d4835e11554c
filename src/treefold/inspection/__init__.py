"""Questioning and editing a fitted model."""
