"""How a run ended, why, and which settings would do better. No Qt.

Read it in this order: facts.py measures a run, status.py says how it ended, causes.py says why,
remedies.py lists what can be changed, and search.py tries those changes. defaults.py and fix.py
are the two users of that search.
"""
