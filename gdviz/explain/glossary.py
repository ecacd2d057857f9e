"""A glossary of the technical terms that the window uses, each explained in a sentence."""

import re

from gdviz.i18n import N_, _

# The forms in which a term appears, and what it means.
TERMS = {
    N_("learning rate, rate"): N_(
        "The learning rate multiplies the gradient to make a step. A larger rate takes longer steps."
    ),
    N_("batch, batches"): N_(
        "A batch is the group of rows from which one step's gradient is worked out."
    ),
    N_("epoch, epochs"): N_(
        "An epoch is one pass over all the rows. With 200 rows in batches of 10, it takes 20 steps."
    ),
    N_("loss, losses"): N_(
        "The loss is one number for how badly the model fits. Descent tries to make it small."
    ),
    N_("gradient, gradients"): N_(
        "The gradient lists the slope along each parameter. It points steepest uphill."
    ),
    N_("converged, converge, converges"): N_(
        "A run has converged when it has come to rest at, or very near, an optimum."
    ),
    N_("diverged, diverges, diverging"): N_(
        "A run diverges when its steps carry it ever further away, instead of settling."
    ),
    N_("stability limit, limit"): N_(
        "The stability limit is the rate above which steps overshoot by more each time."
    ),
    N_("condition number"): N_(
        "The condition number is the steepest curvature divided by the flattest. Near 1, the "
        "surface is a round bowl. When it is large, it is a thin valley, where descent is slow."
    ),
    N_("curvature, curvatures"): N_("Curvature is how fast the slope changes as you move."),
    "SVRG": N_("SVRG corrects each batch's gradient with a recent one on all the rows."),
    N_("Hessian"): N_("The Hessian is the table of second derivatives. It holds the curvature."),
    N_("saddle, saddles"): N_(
        "A saddle is a level point that curves up in one direction and down in another."
    ),
    N_("local minimum, local optimum"): N_(
        "A local minimum is lower than everything near it, though there may be lower ground elsewhere."
    ),
    N_("momentum, velocity"): N_("Momentum adds a share of the last step to each new one."),
    N_("line search"): N_("A line search tries several step lengths, and takes a good one."),
    N_("standardise, standardised, standardising"): N_(
        "To standardise a feature is to shift and stretch it to a mean of 0 and a standard deviation of 1."
    ),
    N_("collinear"): N_(
        "Features are collinear when one can be worked out as a weighted sum of the others."
    ),
    N_("penalty, penalties"): N_(
        "A penalty adds to the loss for large weights, and so shrinks them."
    ),
    N_("held out, held-out"): N_(
        "Held-out rows are kept out of training, to show how the model does on data that it has not seen."
    ),
    N_("overfits, overfitting"): N_(
        "A model overfits when it follows the noise in its training rows, and does worse on others."
    ),
    N_("R²"): N_(
        "R² is the share of the variation in y that the model explains: 1 is perfect, and 0 is no better than the mean."
    ),
}


def meanings(text: str) -> list[str]:
    """Returns the meanings of the terms that occur in a text, in order of appearance."""
    places = {}
    for forms, meaning in TERMS.items():
        words = "|".join(re.escape(form.strip()) for form in _(forms).split(","))
        if found := re.search(f"(?<![a-z])({words})(?![a-z])", text, re.IGNORECASE):
            places[_(meaning)] = found.start()
    return sorted(places, key=places.__getitem__)
