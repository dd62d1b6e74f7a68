"""Real processes in a throwaway home, for the tests and the benchmarks."""
