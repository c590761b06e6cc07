"""What a classifier knows about a point."""
