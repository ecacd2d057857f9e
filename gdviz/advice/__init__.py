"""How a run ended, why, and which settings would do better. No Qt."""
