"""Files, pages and JSON in which users' text stays text."""
