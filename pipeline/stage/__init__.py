"""What every stage shares: params, fingerprints, prepared splits and processes."""
