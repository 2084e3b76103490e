"""Text to a small IR: statements are found by scanning, and parsed with libcst only when needed."""
