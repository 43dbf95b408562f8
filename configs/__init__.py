"""Shipped scenarios and training configs."""
