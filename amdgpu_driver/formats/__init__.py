"""File formats. Nothing here knows the rest of the driver."""
