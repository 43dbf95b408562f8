"""Traffic generators and trace readers."""
