"""A report as one page that needs nothing else."""

from baho.views.html.document import framed, page

__all__ = ["framed", "page"]
