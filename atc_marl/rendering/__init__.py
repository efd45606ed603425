"""Pictures, pages and map files of recorded episodes."""
