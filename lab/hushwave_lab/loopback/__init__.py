"""Real servers and light homes on this machine, for the demo, the benchmarks and the tests."""
