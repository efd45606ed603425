"""The read-only view of a batch of worlds that terms see, and the geometry behind it."""
