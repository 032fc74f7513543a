"""Models, resampling, noise ceilings and tests."""
