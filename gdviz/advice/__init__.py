"""Works out how a run ended, why, and which settings would do better. It uses no Qt.

Read it in this order: facts.py measures a run, status.py says how it ended, causes.py says why,
remedies.py lists what can be changed, and search.py tries those changes. defaults.py and fix.py are
the two users of that search.

A candidate is an experiment that the search tries out. A setting is "chosen" if the user left it
to gdviz. The defaults change only chosen settings, while a fix may change any.
"""
