"""Adapters for other RL libraries. Each module needs the extra of its name."""
