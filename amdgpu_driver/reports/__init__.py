"""What inspect and check report."""
