"""The leader at work: its lanes, and the requests and chores that run in them."""
