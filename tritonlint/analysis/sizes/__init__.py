"""Chooses the dynamic sizes at which a program is checked, and names them in the user's words."""
