"""The sentence for each cause that only a fit to data has."""

from gdviz.i18n import N_

OF_FITS = {
    "no-points": N_("There are no points yet. Click on the data plot to add some."),
    "converged": N_(
        "Converged: after {step_count} the loss is {loss}, and the best possible is {best}."
    ),
    "converged-typed": N_(
        "Converged: after {step_count} the loss is {loss}, and the best found is {best}."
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
        "A local optimum: descent has settled at {end}, with loss {loss}, in a false valley. The "
        "fit {best_point} is better, with {best}; the gradient cannot see that far."
    ),
    "no-slope": N_(
        "Stuck on flat ground: at {end} the gradient vanishes, though the loss is {loss} and the "
        "fit {best_point} has {best}. Start elsewhere."
    ),
    "elsewhere": N_(
        "Unfinished: after {step_count} it is at {end}, with loss {loss}, and downhill from there "
        "does not lead to the best fit found, {best_point}, with {best}."
    ),
    "thin-model": N_(
        "Unfinished: around the best fit, some changes of the parameters matter far more than "
        "others (condition number {condition}), so descent crawls along a thin valley. {lagging}"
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
    "one-class": N_(
        "No optimum: the training rows are all of one class, so a surer prediction is always "
        "better."
    ),
    "fit-kink": N_(
        "Bouncing around the optimum, which lies on a kink of the loss. The slope does not shrink "
        "towards a kink, so the steps keep crossing it until the rate falls."
    ),
    "above-limit": N_(
        "Diverged: rate {lr} is above the limit {limit}, so each step overshoots and multiplies "
        "the error across the valley by {growth}."
    ),
    "above-limit-scaling": N_(
        "Diverged: rate {lr} is above the limit {limit}. The limit is so low because the features "
        "are badly scaled (condition number {condition})."
    ),
    "above-limit-unevenly": N_(
        "Diverged: rate {lr} is above the limit {limit}, so the steps overshoot and the error "
        "grows."
    ),
    "small-batches": N_(
        "Diverged: batches of {batch} are too small for rate {lr}. All rows together are stable up "
        "to {full_limit}, but a few rows alone can be far steeper, and those steps overshoot."
    ),
    "grows": N_(
        "Diverged: at rate {lr} the loss grows if the run goes on. After {step_count} it is {loss}."
    ),
    "batch-noise": N_(
        "Bouncing around the optimum: each batch of {batch} pulls its own way, and at rate {lr} "
        "that noise keeps the parameters from settling. The loss has lately averaged {recent}; the "
        "best is {best}."
    ),
    "above-local-limit": N_(
        "Bouncing: rate {lr} is above the limit {limit} that the curvature at the optimum allows, "
        "so the steps cannot rest there. The loss is {loss}; the best is {best}."
    ),
    "starts-above-limit": N_(
        "Unfinished: rate {lr} starts above the limit {limit}, so the first steps overshoot until "
        "the schedule has lowered it. The loss is {loss}; the best is {best}."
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
        "Unfinished: rate {lr} is so close to the limit {limit} that the steps zigzag, and settle "
        "only slowly. {lagging}"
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
    "weight-decay": N_(
        "Unfinished: weight decay pulls every parameter towards zero, harder than Adam's steps can "
        "push it out to the optimum. {lagging}"
    ),
    "fit-saddle": N_(
        "A saddle, not an optimum: the gradient vanishes at {end}, where the loss is {loss}, yet "
        "it falls away in some direction. The fit {best_point} has {best}."
    ),
    "fit-maximum": N_(
        "A maximum, not a minimum: the gradient vanishes at {end}, where the loss is {loss}, but "
        "it falls away all around. The fit {best_point} has {best}."
    ),
    "batch-noise-aimed": N_(
        "Bouncing around the optimum: each step is aimed by its own batch of {batch}, and no two "
        "agree. The loss has lately averaged {recent}; the best is {best}."
    ),
    "bouncing": N_(
        "Bouncing: the steps go to and fro around the optimum, and come no closer. The loss is "
        "{loss}; the best is {best}."
    ),
    "was-above-limit": N_(
        "Unfinished: the rate has been as high as {top_lr}, above the limit {limit}, and those "
        "steps overshot. The loss is {loss}; the best is {best}."
    ),
    "warming-up": N_(
        "Unfinished: the run ends early in its warm-up, at a rate of only {warm_lr}. {lagging}"
    ),
    "not-there": N_("Unfinished: the loss has lately fallen, but not steadily. {lagging}"),
    "grows-aimed": N_(
        "Diverged: the loss grows if the run goes on. After {step_count} it is {loss}."
    ),
}
