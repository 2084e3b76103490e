"""Drives the stages over files, and turns what the checks find into a Report."""
