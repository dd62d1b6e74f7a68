"""The timings that the integration tests give to the processes that they start."""

from msgspec.structs import replace

from leader.timings import Timings

QUICK = Timings(beat=0.5, poll=0.1, lane_interval_factor=0.25)
"""Everything is noticed sooner. No limit is shorter, so a loaded machine trips none."""

IMPATIENT = replace(QUICK, beat=0.25, stalled_after=2.5, kill_after=4, hung_after=7)
"""For the tests that must wait for a limit to pass."""
