"""A lesson with maths in every text. Each formula has a subscript that tells where it is."""

MATHS_LESSON = r"""
title = 'Rates $a_1$'

[[steps]]
title = 'Step $a_2$'
text = '''<b>Keep</b> $\eta = {lr}$ below $\frac{2}{\lambda_{max}}$, for \$5 and $\nonsense$.

Then $a_3$.'''
formula = '$a_4$'
code = 'cost = "$a_0$"'
settings = { function = "x^2", init = [1], lr = 0.125, epochs = 1 }
plots = ["slice"]
controls = ["lr"]
at = "end"
question.text = 'Is it $a_5$?'
question.choices = ['$a_6$', 'Not $a_7$']
question.answer = 2
question.explanation = 'See $a_8$.'
task.text = 'Reach $a_9$.'
task.goal.most_loss = 0.01
task.solution.lr = 0.5
task.done = 'Reached $b_1$.'

[[steps]]
title = 'Hinted'
text = 'No maths.'
settings = { function = "x^2", init = [1], lr = 0.125, epochs = 2 }
plots = ["slice"]
at = 0
task = { text = 'Step.', goal.reach_step = 2, hint = 'Think of $b_2$.', done = 'Done.' }
"""


def maths_lesson(folder, text=MATHS_LESSON):
    """Write the lesson into the folder, and return its path."""
    (path := folder / "maths.toml").write_text(text, encoding="utf-8")
    return path
