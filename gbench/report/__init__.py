"""Stored rows -> claims, figures, tables and one HTML page. Nothing here imports torch."""

from gbench.report.page import write_report

__all__ = ["write_report"]
