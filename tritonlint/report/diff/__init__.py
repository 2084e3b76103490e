"""The formats of `tritonlint diff`. `text`, `json` and `markdown` each have `render(comparison, presentation)`."""
