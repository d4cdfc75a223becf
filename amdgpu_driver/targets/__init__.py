"""Target IDs and processors."""
