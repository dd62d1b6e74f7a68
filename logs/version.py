"""The release number. A window of a later release takes the lead from an earlier one."""

VERSION = "0.3.0"
