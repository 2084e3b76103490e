"""The code that scripts are made of. These modules are never imported: parts.py copies definitions out of them.

They share one namespace in a script, so each top-level name is unique across them.
"""
