"""What all parts of a replica stand on: its settings, the bus to the other replicas, and the roster of homes."""
