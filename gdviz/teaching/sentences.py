"""The sentence for each cause. figures.py has the numbers that they quote.

A key that ends in "aimed" is for a method whose steps the rate does not set, and names no rate.
"""

from gdviz.i18n import N_
from gdviz.teaching.fit_sentences import OF_FITS
from gdviz.teaching.function_sentences import OF_FUNCTIONS

OF_BOTH = {
    "overflow": N_("Diverged: at rate {lr} the numbers overflowed after {step_count}."),
    "singular": N_(
        "Stopped after {step_count}: at {end} the Hessian has no inverse. The ground has no "
        "curvature in some direction, so there is no centre for Newton's step to aim at."
    ),
    "failed-search": N_(
        "Stopped after {step_count}: from {end} the line search found no step that improves on "
        "{loss}, though the gradient promised one. That happens at a kink, or with a false "
        "gradient."
    ),
    "endless-ray": N_(
        "Stopped after {step_count}: from {end} the value improves without end along the search's "
        "direction, so it has no optimum to go to."
    ),
    "fixed-steps": N_(
        "Bouncing around the optimum: at rate {lr} the steps do not shrink enough near it, so they "
        "keep crossing it."
    ),
    "difference": N_(
        "Unfinished: at {end} a forward difference with dx = {dx} is far off the true slope, so "
        "descent is led astray. A smaller dx would be closer."
    ),
    "difference-rounded": N_(
        "Unfinished: dx = {dx} is so small that rounding swamps the forward difference, which at "
        "{end} is far off the true slope."
    ),
    "overflow-aimed": N_("Diverged: the numbers overflowed after {step_count}."),
    "newton-climbs": N_(
        "Not settling: where the ground curves the wrong way, Newton's method aims at a top or a "
        "saddle, and so its steps make things worse. After {step_count} it is at {end}, with "
        "{loss}."
    ),
    "newton-overshoots": N_(
        "Not settling: the centre that Newton's method aims at lies far beyond the best point on "
        "its way, and nothing checks its steps. After {step_count} it is at {end}, with {loss}."
    ),
    "newton-rate": N_(
        "Not settling: rate {lr} is at least twice Newton's whole step, so each step ends further "
        "beyond the centre than it began. After {step_count} it is at {end}, with {loss}."
    ),
    "stalled": N_(
        "Unfinished: the line search has come to a standstill at {end}, with {loss}, short of an "
        "optimum."
    ),
}

SENTENCES = OF_FITS | OF_FUNCTIONS | OF_BOTH

REMARKS = {
    "also-collinear": N_("The features are also collinear, so many fits are equally good."),
    "short-batch": N_("Each epoch ends on a batch of only {last_batch}, which pulls hardest."),
    "overfits": N_(
        "It overfits: the held-out loss was lowest at step {best_step}, with {best_held}, and has risen to "
        "{held} while the training loss fell."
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
