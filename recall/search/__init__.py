"""Search: a query and its filters become scores over every memory, and the best become a bounded reply."""
