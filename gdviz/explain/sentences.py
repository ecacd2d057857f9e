"""The sentences of a run's verdict, other than its cause, which is in advice/causes.py.

quoted_numbers.py supplies the numbers that they quote.
"""

from gdviz.i18n import N_

# For an outcome that needs no cause, the whole verdict.
OUTCOMES = {
    "no-points": N_("There are no points yet. Click on the data plot to add some."),
    "converged": N_(
        "Converged at step {arrival}: after {step_count} the loss is {loss}, and the best possible is {best}."
    ),
    "converged-typed": N_(
        "Converged at step {arrival}: after {step_count} the loss is {loss}, and the best found is {best}."
    ),
    "levelled-off": N_(
        "Converged at step {arrival}: the loss fell from {start_loss} and has levelled off at {loss}. "
        "No optimum is known, so a lower loss may be possible."
    ),
    "optimum": N_(
        "Converged at step {arrival}: it ends at {end}, where {f} = {loss}. The best in the domain is "
        "{f} = {best}, at {best_point}."
    ),
    "optimum-outside": N_(
        "Converged at step {arrival}: it ends at {end}, outside the domain, where {f} = {loss}. "
        "Nothing in the domain is better."
    ),
    "best-plateau": N_(
        "Converged at step {arrival}, on a plateau: the ground is flat at {end}, where {f} = {loss}, "
        "and nothing in the domain is better."
    ),
    "local-optimum": N_(
        "A local optimum: descent has settled in a false valley at {end}, where {f} = {loss}. "
        "{best_point} is better, with {f} = {best}; the gradient cannot see that far."
    ),
    "saddle": N_(
        "A saddle, not an optimum: the gradient vanishes at {end}, yet a small nudge in the right "
        "direction would improve on {f} = {loss}."
    ),
    "maximum": N_(
        "A maximum, not a minimum: the slope vanishes at {end}, where {f} = {loss}, but the ground "
        "falls away around it."
    ),
    "minimum": N_(
        "A minimum, not a maximum: the slope vanishes at {end}, where {f} = {loss}, but the ground "
        "rises around it."
    ),
    "plateau": N_(
        "A plateau: the ground is all but flat at {end}, where {f} = {loss}, so the gradient gives "
        "next to no push. {best_point} is better, with {f} = {best}."
    ),
    "unbounded": N_(
        "Diverged: the function keeps improving in this direction without end, so the path runs "
        "off. After {step_count} {f} = {loss}."
    ),
    "endless": N_(
        "Unfinished: no optimum was found ahead; {f} only keeps improving. After {step_count} it is "
        "at {end}, where {f} = {loss}."
    ),
    "undefined": N_(
        "Stopped after {step_count}: the next one, from {end}, has no value. The function or its "
        "slope is not defined there."
    ),
    "singular": N_(
        "Stopped after {step_count}: at {end} the Hessian has no inverse. The ground has no "
        "curvature in some direction, so there is no centre for Newton's step to aim at."
    ),
    "endless-ray": N_(
        "Stopped after {step_count}: from {end} the value improves without end along the search's "
        "direction, so it has no optimum to go to."
    ),
    "separable": N_(
        "No optimum: the classes are separable, so larger weights always lower the loss and "
        "descent never ends. After {step_count} the loss is {loss}, with {accuracy}% of the rows "
        "right."
    ),
    "weakly-separable": N_(
        "No optimum: the classes are separable, at least but for rows on the boundary itself, so "
        "the weights grow without end. After {step_count} the loss is {loss}, with {accuracy}% of "
        "the rows right."
    ),
    "partly-separable": N_(
        "No optimum: some of the classes are separable, so larger weights always lower the loss a "
        "little more. After {step_count} the loss is {loss}, with {accuracy}% of the rows right."
    ),
    "missing-class": N_(
        "No optimum: one of the classes has no training rows, so a lower score for it is always "
        "better. If rows are held out, shuffle them or hold out fewer."
    ),
    "one-class": N_(
        "No optimum: the training rows are all of one class, so a surer prediction is always "
        "better."
    ),
}

# For the other outcomes: a heading, which the cause follows, and then what was seen.
HEADINGS = {
    "overflow": N_("Diverged"),
    "diverged": N_("Diverged"),
    "failed-search": N_("Stopped"),
    "noise-floor": N_("Bouncing around the optimum"),
    "unfinished": N_("Unfinished"),
}
WITH_CAUSE = N_("{heading}: {cause}")
WITHOUT_CAUSE = N_("{heading}.")
EVIDENCE = {
    "overflow": N_("The numbers overflowed after {step_count}."),
    "failed-search": N_(
        "After {step_count}, from {end}, the line search found no step that improves on {loss}, "
        "though the gradient promised one."
    ),
    "growing": N_("After {step_count} the loss is {loss}, and it grows if the run goes on."),
    "loss": N_(
        "The loss has lately averaged {recent}; it began at {start_loss}, and the best is {best}."
    ),
    "fall": N_("After {step_count} the loss is {loss}; it began at {start_loss}."),
    "parameter": N_("After {step_count} {symbol} is {value}, and its best value is {best_value}."),
    "close": N_(
        "After {step_count} the loss is within {excess}% of the best, but {symbol} is {value} and its "
        "best value is {best_value}."
    ),
    "way": N_(
        "After {step_count} it is at {end}, where {f} = {loss}. There is an optimum at {bottom}."
    ),
    "place": N_("After {step_count} it is at {end}, where {f} = {loss}."),
}

# What may follow a verdict. advice/remarks.py picks the keys.
REMARKS = {
    "short-batch": N_("Each epoch ends on a batch of only {last_batch}, which pulls hardest."),
    "svrg": N_("To calm the batches' noise, gdviz corrects their gradients by SVRG."),
    "idle-penalty": N_("The penalty has no effect: it acts on weights, and degree 0 has none."),
    "collinear": N_("The features are collinear, so the best fit is one of many."),
    "shifts": N_(
        "Only the differences between the classes' scores count, so the best fit is one of many."
    ),
    "few-rows": N_("With fewer rows than parameters, the best fit is one of many."),
    "level-floor": N_("The floor of the surface is level, so the best fit is one of many."),
    "endless-parameters": N_(
        "The loss only levels off as some parameters run to an extreme, so the data does not settle "
        "their values. A simpler formula would fit as well."
    ),
    "idle-parameters": N_(
        "Some changes of the parameters cancel out in this formula, so the best fit is one of many."
    ),
    "overfits-late": N_(
        "It overfits: the held-out loss was lowest at step {best_step}, with {best_held}, and has risen to "
        "{held} while the training loss fell."
    ),
    "overfits": N_(
        "It overfits: the held-out loss is {held}, and degree {simpler_degree} would give {simpler_held}."
    ),
    "overfits-few-rows": N_(
        "It overfits: the held-out loss is {held}, against {misfit} on the few training rows."
    ),
    "underfits": N_(
        "It underfits: degree {richer_degree} would bring the training loss from {misfit} down to {richer_loss}."
    ),
    "underfits-penalty": N_(
        "It underfits: the penalty is so strong that the data's own loss is {misfit}, against "
        "{unpenalised_loss} without it."
    ),
    "newton-is-blind": N_(
        "Newton's method heads for where the slope is zero, whichever way the ground curves there."
    ),
    "digits-lost": N_(
        "Coefficients in the data's own units cannot hold this fit: rounding alone spoils their "
        "predictions. Measure x from near its middle, or lower the degree."
    ),
}

NO_FIX = N_("No settings within the limits were found that converge.")
