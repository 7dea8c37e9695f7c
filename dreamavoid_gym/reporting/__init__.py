"""From a run folder or a trials file to figures, tables, a page and videos."""
