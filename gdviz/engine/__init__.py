"""Settings, data, objectives, optimisers and the descent itself. No Qt."""
