"""Models that other libraries grew, as treefold's own values."""
