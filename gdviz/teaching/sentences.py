"""The sentence for each cause. figures.py has the numbers that they quote."""

from gdviz.i18n import N_

OF_FITS = {
    "no-points": N_("There are no points yet. Click on the data plot to add some."),
    "converged": N_(
        "Converged: after {steps} steps the loss is {loss}, and the best possible is {best}."
    ),
    "converged-collinear": N_(
        "Converged to one of many equally good fits, with loss {loss}. The features are collinear, "
        "so the normal equation may give other parameters for the same predictions."
    ),
    "converged-few-rows": N_(
        "Converged to one of many perfect fits: with fewer rows than parameters, the data cannot "
        "single one out."
    ),
    "converged-level": N_(
        "Converged to one of many equally good fits, with loss {loss}. The floor of the surface is "
        "level, so the solver may give other parameters."
    ),
    "converged-idle": N_(
        "Converged to one of many equally good fits, with loss {loss}: some changes of the "
        "parameters cancel out in this formula."
    ),
    "false-valley": N_(
        "A local optimum: descent has settled at {end}, with loss {loss}, in a false valley. The fit "
        "{best_point} is better, with {best}; the gradient cannot see that far."
    ),
    "no-slope": N_(
        "Stuck on flat ground: at {end} the gradient vanishes, though the loss is {loss} and the fit "
        "{best_point} has {best}. Start elsewhere."
    ),
    "elsewhere": N_(
        "Unfinished: after {steps} steps it is at {end}, with loss {loss}, and downhill from there "
        "does not lead to the best fit found, {best_point}, with {best}."
    ),
    "thin-model": N_(
        "Unfinished: around the best fit, some changes of the parameters matter far more than others "
        "(condition number {condition}), so descent crawls along a thin valley. {lagging}"
    ),
    "separable": N_(
        "No optimum: the classes are separable, so larger weights always lower the loss and descent "
        "never ends. After {steps} steps the loss is {loss}, with {accuracy}% of the rows right."
    ),
    "weakly-separable": N_(
        "No optimum: the classes are separable, at least but for rows on the boundary itself, so the "
        "weights grow without end. After {steps} steps the loss is {loss}, with {accuracy}% of the rows right."
    ),
    "one-class": N_(
        "No optimum: the training rows are all of one class, so a surer prediction is always better."
    ),
    "fit-kink": N_(
        "Bouncing around the optimum, which lies on a kink of the loss. The slope does not shrink "
        "towards a kink, so only a falling rate can settle there."
    ),
    "above-limit": N_(
        "Diverged: rate {lr} is above the limit {limit}, so each step overshoots and "
        "multiplies the error across the valley by {growth}."
    ),
    "above-limit-scaling": N_(
        "Diverged: rate {lr} is above the limit {limit}. The limit is so low because the features "
        "are badly scaled (condition number {condition})."
    ),
    "above-limit-unevenly": N_(
        "Diverged: rate {lr} is above the limit {limit}, so the steps overshoot and the error grows."
    ),
    "small-batches": N_(
        "Diverged: batches of {batch} are too small for rate {lr}. All rows together are stable up "
        "to {full_limit}, but a few rows alone can be far steeper, and those steps overshoot."
    ),
    "grows": N_(
        "Diverged: at rate {lr} the loss grows if the run goes on. After {steps} steps it is {loss}."
    ),
    "batch-noise": N_(
        "Bouncing around the optimum: each batch of {batch} pulls its own way, and at rate {lr} that "
        "noise keeps the parameters from settling. The loss has lately averaged {recent}; the best "
        "is {best}."
    ),
    "above-local-limit": N_(
        "Bouncing: rate {lr} is above the limit {limit} that the curvature at the optimum allows, so "
        "the steps cannot rest there. The loss is {loss}; the best is {best}."
    ),
    "starts-above-limit": N_(
        "Unfinished: rate {lr} starts above the limit {limit}, so the first steps overshoot until the "
        "schedule has lowered it. The loss is {loss}; the best is {best}."
    ),
    "decayed": N_("Unfinished: the schedule has cut the rate to {last_lr}, too early. {lagging}"),
    "badly-scaled": N_(
        "Unfinished: the features are badly scaled (condition number {condition}), so descent "
        "crawls along a thin valley. {lagging}"
    ),
    "correlated": N_(
        "Unfinished: the features are nearly collinear (condition number {condition}), so descent "
        "crawls along a thin valley that standardising cannot round. {lagging}"
    ),
    "near-limit": N_(
        "Unfinished: rate {lr} is so close to the limit {limit} that the steps zigzag, and "
        "settle only slowly. {lagging}"
    ),
    "leaps": N_(
        "Unfinished: rate {lr} is too large. The first step went {first_step}, and the optimum was "
        "only {distance} away. {lagging}"
    ),
    "swings": N_(
        "Unfinished: momentum carries the steps past the lowest point, and they are still swinging "
        "back and forth. {lagging}"
    ),
    "small-rate": N_("Unfinished: rate {lr} is too small to arrive in time. {lagging}"),
    "few-epochs": N_("Unfinished: too few epochs. {lagging}"),
    "settling": N_(
        "Unfinished: too few epochs. The parameters have only just come close: over the last "
        "{stretch} steps the loss averaged {recent}, and the best is {best}."
    ),
    "no-headway": N_("Unfinished: the loss has lately stopped falling. {lagging}"),
}

OF_FUNCTIONS = {
    "optimum": N_(
        "Converged at {end}, where f = {loss}. The best in the domain is f = {best}, at {best_point}."
    ),
    "optimum-outside": N_(
        "Converged at {end}, outside the domain, where f = {loss}. Nothing in the domain is better."
    ),
    "best-plateau": N_(
        "Converged on a plateau: the ground is flat at {end}, where f = {loss}, and nothing in the "
        "domain is better."
    ),
    "local-optimum": N_(
        "A local optimum: around {end}, where f = {loss}, no direction leads further. But "
        "{best_point} is better, with f = {best}; the gradient cannot see that far."
    ),
    "saddle": N_(
        "A saddle, not an optimum: the slope vanishes at {end}, yet a small nudge in the right "
        "direction would improve on f = {loss}."
    ),
    "maximum": N_(
        "A maximum, not a minimum: the slope vanishes at {end}, where f = {loss}, but the ground "
        "falls away around it."
    ),
    "minimum": N_(
        "A minimum, not a maximum: the slope vanishes at {end}, where f = {loss}, but the ground "
        "rises around it."
    ),
    "plateau": N_(
        "A plateau: the ground is all but flat at {end}, where f = {loss}, so the gradient gives "
        "next to no push. {best_point} is better, with f = {best}."
    ),
    "undefined": N_(
        "Stopped after {steps} steps: the next one, from {end}, has no value. The function or its "
        "slope is not defined there."
    ),
    "too-steep": N_(
        "Diverged: rate {lr} is above the limit {bottom_limit} that the curvature at the optimum "
        "allows, so the steps overshoot and grow. After {steps} steps f = {loss}."
    ),
    "overshoots": N_(
        "Diverged: rate {lr} is too large for these slopes, so the steps overshoot and grow. After "
        "{steps} steps f = {loss}."
    ),
    "unbounded": N_(
        "Diverged: the function keeps improving in this direction without end, so the path runs "
        "off. After {steps} steps f = {loss}."
    ),
    "newton-overshoots": N_(
        "Diverged: where the ground curves little, the centre that Newton's method aims at is far "
        "away, and nothing checks its steps. After {steps} steps f = {loss}."
    ),
    "gradient-noise": N_(
        "Bouncing: at rate {lr} the noise on the gradient keeps the steps from settling. After "
        "{steps} steps it is at {end}, where f = {loss}."
    ),
    "hops": N_(
        "Not settling: at rate {lr} the steps are so long that they hop from one valley to another. "
        "After {steps} steps it is at {end}, where f = {loss}."
    ),
    "kink": N_(
        "Not settling: the steps keep crossing a kink near {end}. The slope does not shrink towards "
        "a kink, so only a falling rate can settle there."
    ),
    "crosses": N_(
        "Not settling: rate {lr} is at or above the limit {bottom_limit} that the curvature at the "
        "optimum allows, so the steps keep crossing it."
    ),
    "zigzags": N_(
        "Unfinished: rate {lr} is so close to the limit {bottom_limit} that the curvature at the "
        "optimum allows that the steps zigzag, and settle only slowly."
    ),
    "endless": N_(
        "Unfinished: no optimum was found ahead; f only keeps improving. After {steps} steps it is "
        "at {end}, where f = {loss}."
    ),
    "rate-decayed": N_(
        "Unfinished: the schedule has cut the rate to {last_lr}, too early. After {steps} steps it "
        "is at {end}, where f = {loss}."
    ),
    "overruns": N_(
        "Unfinished: momentum carries the steps past the best point on their way, and they are "
        "still swinging. After {steps} steps it is at {end}, where f = {loss}."
    ),
    "thin-valley": N_(
        "Unfinished: at {end} the ground curves {thinness} times as sharply across the valley as "
        "along it, so any rate that is safe across it crawls along it."
    ),
    "flat-bottom": N_(
        "Unfinished: the optimum at {bottom} has a flat bottom, with no curvature, so the steps "
        "shrink faster than the way that is left. After {steps} steps it is at {end}."
    ),
    "on-its-way": N_(
        "Unfinished: too few steps for rate {lr}. After {steps} steps it is at {end}, where "
        "f = {loss}, and still improving. There is an optimum at {bottom}."
    ),
    "unsettled": N_("Not settled: after {steps} steps it is at {end}, where f = {loss}."),
}

OF_BOTH = {
    "overflow": N_("Diverged: at rate {lr} the numbers overflowed after {steps} steps."),
    "singular": N_(
        "Stopped after {steps} steps: at {end} the Hessian has no inverse. The ground has no "
        "curvature in some direction, so there is no centre for Newton's step to aim at."
    ),
    "failed-search": N_(
        "Stopped after {steps} steps: from {end} the line search found no step that improves on "
        "{loss}, though the gradient promised one. That happens at a kink, or with a false gradient."
    ),
    "endless-ray": N_(
        "Stopped after {steps} steps: from {end} the value improves without end along the search's "
        "direction, so it has no optimum to go to."
    ),
    "weight-decay": N_(
        "Unfinished: weight decay pulls every parameter towards zero, harder than Adam's steps can "
        "push it out to the optimum. {lagging}"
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
