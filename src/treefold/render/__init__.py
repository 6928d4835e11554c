"""Text and pictures of models."""
