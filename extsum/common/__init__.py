"""What every part needs: errors, settings and safe writes."""
