"""`diff --values`: whether two graphs compute the same. Only `trials` and what it imports need numpy."""
