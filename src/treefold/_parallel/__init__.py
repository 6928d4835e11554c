"""Sharing work among threads and executors, and showing its progress."""
