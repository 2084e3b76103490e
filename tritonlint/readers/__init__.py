"""Turns the files that a user gives into graphs."""
