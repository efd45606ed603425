"""The environments: thin adapters around the engine."""
