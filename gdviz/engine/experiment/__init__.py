"""Settings, the experiments that they describe, and their runs."""
