"""Bytes to records to rows."""
