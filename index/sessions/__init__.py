"""Sessions as people see them, made from the threads in the cache, and the ways to look them up."""
