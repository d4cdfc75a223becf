"""The one kind of failure that users see as a message instead of a traceback."""


class DriverError(Exception):
    """Something the user can put right. The message gives the value, the rule and the cure."""

    exit_status = 1
