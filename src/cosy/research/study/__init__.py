"""Methods × settings × seeds, and a report of their differences."""
