"""Scenario files: their schema and how they are loaded."""
