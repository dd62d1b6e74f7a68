"""The intervals and time limits of the election, and of the work that waits on a leader."""

from msgspec import Struct


class Timings(Struct, frozen=True, kw_only=True):
    """Times are in seconds. All processes on one store must use the same, since they judge each other by them."""

    beat: float = 1
    """How often the leader writes its heartbeat."""
    stalled_after: float = 6
    """A leader with no heartbeat or no progress for this long is reported as stalled."""
    kill_after: float = 12
    """How long a leader may stay stalled before the window that started it kills it."""
    hung_after: float = 20
    """A leader with no progress for this long exits by itself, since nobody would kill a daemon."""
    start_limit: float = 12
    """How long a new leader may show neither a stamp nor a heartbeat."""
    busy_patience: float = 120
    """The longest time without progress that is put down to a busy processor or disk."""
    poll: float = 1 / 3
    """How often a candidate checks on the leader."""
    wait_for_higher_rank: float = 3
    """How long a candidate leaves a vacant lead to one that outranks it."""

    backoff_unit: float = 0.25
    """The delay before a restart is this, doubled for each failure beyond the first two."""
    longest_backoff: float = 15
    healthy_after: float = 10
    """A leader that has run for this long clears the record of earlier failures."""

    stall_patience: float = 30
    """How long a command waits on a stalled leader."""
    failure_patience: float = 5
    """How long a command waits on a leader that cannot commit requests."""
    handover_patience: float = 5
    """How long a command waits for the leader of an earlier release to hand over."""
    reader_patience: float = 3
    """How long an erasure waits for another process to finish reading the database."""
    hub_patience: float = 20
    """How long the hub may stay silent in the middle of a query before its connection is given up."""
    lane_interval_factor: float = 1
    """Multiplies the interval at which each of the leader's lanes looks for work."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be positive")
        replaced_after = self.stalled_after + self.kill_after
        for holds, rule in (
            (self.stalled_after >= 3 * self.beat, "stalled_after must be at least three times beat"),
            (self.hung_after > replaced_after, "hung_after must exceed stalled_after + kill_after"),
            (self.stall_patience > replaced_after, "stall_patience must exceed stalled_after + kill_after"),
            (self.kill_after > self.poll, "kill_after must exceed poll"),
            (self.wait_for_higher_rank > self.poll, "wait_for_higher_rank must exceed poll"),
            (self.longest_backoff >= self.backoff_unit, "longest_backoff must be at least backoff_unit"),
        ):
            if not holds:
                raise ValueError(rule)

    @property
    def longest_step_cpu(self) -> float:
        """Return the processor time after which a step without progress can no longer blame a busy machine."""
        return self.stalled_after / 2

    def polls_in(self, seconds: float) -> int:
        return round(seconds / self.poll)


TIMINGS = Timings()
"""What the product runs with. It is not a setting."""
