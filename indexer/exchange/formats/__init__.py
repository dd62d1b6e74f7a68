"""The files that memories are exchanged in. Both the leader and the commands read and write them."""
