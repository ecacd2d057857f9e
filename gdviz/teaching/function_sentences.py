"""The sentence for each cause that only a function has."""

from gdviz.i18n import N_

OF_FUNCTIONS = {
    "optimum": N_(
        "Converged at {end}, where {f} = {loss}. The best in the domain is {f} = {best}, at "
        "{best_point}."
    ),
    "optimum-outside": N_(
        "Converged at {end}, outside the domain, where {f} = {loss}. Nothing in the domain is better."
    ),
    "best-plateau": N_(
        "Converged on a plateau: the ground is flat at {end}, where {f} = {loss}, and nothing in the "
        "domain is better."
    ),
    "local-optimum": N_(
        "A local optimum: around {end}, where {f} = {loss}, no direction leads further. But "
        "{best_point} is better, with {f} = {best}; the gradient cannot see that far."
    ),
    "saddle": N_(
        "A saddle, not an optimum: the slope vanishes at {end}, yet a small nudge in the right "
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
    "undefined": N_(
        "Stopped after {step_count}: the next one, from {end}, has no value. The function or its "
        "slope is not defined there."
    ),
    "too-steep": N_(
        "Diverged: rate {lr} is above the limit {bottom_limit} that the curvature at the optimum "
        "allows, so the steps overshoot and grow. After {step_count} {f} = {loss}."
    ),
    "overshoots": N_(
        "Diverged: rate {lr} is too large for these slopes, so the steps overshoot and grow. After "
        "{step_count} {f} = {loss}."
    ),
    "unbounded": N_(
        "Diverged: the function keeps improving in this direction without end, so the path runs "
        "off. After {step_count} {f} = {loss}."
    ),
    "gradient-noise": N_(
        "Bouncing: the noise on the gradient keeps the steps from settling. After {step_count} it "
        "is at {end}, where {f} = {loss}."
    ),
    "hops": N_(
        "Not settling: at rate {lr} the steps are so long that they hop from one valley to "
        "another. After {step_count} it is at {end}, where {f} = {loss}."
    ),
    "kink": N_(
        "Not settling: the steps keep crossing a kink near {end}. The slope does not shrink "
        "towards a kink, and so gives no sign of where to stop."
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
        "Unfinished: no optimum was found ahead; {f} only keeps improving. After {step_count} it is "
        "at {end}, where {f} = {loss}."
    ),
    "rate-decayed": N_(
        "Unfinished: the schedule has cut the rate to {last_lr}, too early. After {step_count} it "
        "is at {end}, where {f} = {loss}."
    ),
    "overruns": N_(
        "Unfinished: momentum carries the steps past the best point on their way, and they are "
        "still swinging. After {step_count} it is at {end}, where {f} = {loss}."
    ),
    "thin-valley": N_(
        "Unfinished: at {end} the ground curves {thinness} times as sharply across the valley as "
        "along it, so any rate that is safe across it crawls along it."
    ),
    "flat-bottom": N_(
        "Unfinished: the optimum at {bottom} has a flat bottom, with no curvature, so the steps "
        "shrink faster than the way that is left. After {step_count} it is at {end}."
    ),
    "on-its-way": N_(
        "Unfinished: too few steps for rate {lr}. After {step_count} it is at {end}, where {f} = "
        "{loss}, and still improving. There is an optimum at {bottom}."
    ),
    "unsettled": N_("Not settled: after {step_count} it is at {end}, where {f} = {loss}."),
    "runs-off": N_(
        "Diverged: the steps run off to ever worse values. After {step_count} {f} = {loss}."
    ),
    "still-warming-up": N_(
        "Unfinished: the run ends early in its warm-up, at a rate of only {warm_lr}. After "
        "{step_count} it is at {end}, where {f} = {loss}."
    ),
    "decay-holds": N_(
        "Unfinished: weight decay pulls towards zero, harder than Adam's steps can push out to the "
        "optimum at {bottom}. After {step_count} it is at {end}."
    ),
    "on-its-way-aimed": N_(
        "Unfinished: after {step_count} it is at {end}, where {f} = {loss}, and still improving. "
        "There is an optimum at {bottom}."
    ),
}
