"""Writes files, pages and JSON in which users' text never becomes code or markup."""
