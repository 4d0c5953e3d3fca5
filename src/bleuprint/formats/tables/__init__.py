"""Rows and records: CSV, workbooks, JSON lines and Parquet."""
