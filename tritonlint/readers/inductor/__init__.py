"""Inductor's conventions: its releases, decorators, block sizes, grids, helpers and guards."""
