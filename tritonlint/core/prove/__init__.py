"""Decides claims about bounded integers, or finds values that break them. Knows nothing of Triton."""
