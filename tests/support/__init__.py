"""What the tests and the benchmarks share: throwaway homes, processes, mock servers and invented data."""
