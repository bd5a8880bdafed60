"""What changed between two runs: in time (`traces`), in memory (`memory`) and on the network (`timelines`)."""
