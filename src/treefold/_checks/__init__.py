"""Checks on settings, on pluggable parts, on limits and on optional packages."""
