"""Output formats, one file each. Every one has `render(report, view) -> str`."""
