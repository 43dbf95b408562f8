"""The Gymnasium environment, its simulator, and the runner that plays and scores policies."""
