"""Flying policies over a suite of episodes, and reporting their scores."""
