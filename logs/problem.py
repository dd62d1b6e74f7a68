"""A lasting problem, as `status` and `doctor` show it."""

from msgspec import Struct


class Problem(Struct, frozen=True):
    """Something that is wrong, and what the user can do about it."""

    problem: str
    repair: str
