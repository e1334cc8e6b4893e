"""What every reader and writer shares: limits, errors, text tables and safe writing."""
