"""The NumPy loops that one would write for the other models and methods, and one in JAX."""

import numpy as np

# The slope and the value of each row's loss.
ROW_LOSSES = {
    "half-mse": (lambda z, y: z - y, lambda z, y: (z - y) ** 2 / 2),
    "mae": (lambda z, y: np.sign(z - y), lambda z, y: np.abs(z - y)),
    "huber": (
        lambda z, y: np.clip(z - y, -1, 1),
        lambda z, y: np.where(np.abs(z - y) <= 1, (z - y) ** 2 / 2, np.abs(z - y) - 0.5),
    ),
    "cross-entropy": (
        lambda z, y: 1 / (1 + np.exp(-z)) - y,
        lambda z, y: np.logaddexp(0, z) - y * z,
    ),
}


def batches_of(rows, batch_size, epochs):
    random = np.random.default_rng(0)
    for _ in range(epochs):
        if batch_size == "full":
            yield slice(None)
            continue
        order = random.permutation(rows)
        for first in range(0, rows, batch_size):
            yield order[first : first + batch_size]


def model_loop(x, y, lr, batch_size, epochs, loss="half-mse", l2=0.0, l1=0.0):
    slope, value = ROW_LOSSES[loss]
    design = np.column_stack([x, np.ones(len(y))])
    theta, record = np.zeros(design.shape[1]), []
    for batch in batches_of(len(y), batch_size, epochs):
        xs, ys = design[batch], y[batch]
        g = xs.T @ slope(xs @ theta, ys) / len(ys)
        if l2:
            g[:-1] += l2 * theta[:-1]
        if l1:
            g[:-1] += l1 * np.sign(theta[:-1])
        theta = theta - lr * g
        cost = value(design @ theta, y).mean()
        if l2:
            cost += l2 / 2 * theta[:-1] @ theta[:-1]
        if l1:
            cost += l1 * np.abs(theta[:-1]).sum()
        record.append((theta, cost))
    return record


def decay_loop(x, y, lr, batch_size, epochs):
    """For the model a*exp(-b*x) + c."""
    theta, record = np.ones(3), []
    for batch in batches_of(len(y), batch_size, epochs):
        (a, b, c), xs, ys = theta, x[batch], y[batch]
        decay = np.exp(-b * xs)
        errors = a * decay + c - ys
        g = np.array([errors @ decay, -a * errors @ (xs * decay), errors.sum()]) / len(ys)
        theta = theta - lr * g
        errors = theta[0] * np.exp(-theta[1] * x) + theta[2] - y
        record.append((theta, errors @ errors / (2 * len(y))))
    return record


# Rosenbrock's function.
def value(p):
    return (1 - p[0]) ** 2 + 100 * (p[1] - p[0] ** 2) ** 2


def gradient(p):
    valley = p[1] - p[0] ** 2
    return np.array([-2 * (1 - p[0]) - 400 * p[0] * valley, 200 * valley])


def hessian(p):
    return np.array([[2 - 400 * p[1] + 1200 * p[0] ** 2, -400 * p[0]], [-400 * p[0], 200]])


def backtrack(p, g, d):
    t, here, slope = 1.0, value(p), g @ d
    while value(p + t * d) > here + 0.1 * t * slope and t > 1e-16:
        t *= 0.5
    return t


def bisect(p, g, d):
    """Where the slope along d is zero, to nine digits."""
    low, high = 0.0, 1e-3
    while gradient(p + high * d) @ d < 0:
        low, high = high, 2 * high
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if gradient(p + middle * d) @ d < 0 else (low, middle)
    return high


def method_loop(start, lr, epochs, optimizer="sgd", line_search="none"):
    search = {"none": lambda p, g, d: lr, "backtracking": backtrack, "exact": bisect}[line_search]
    p, record = np.array(start, dtype=float), []
    m, s, d, before, b = np.zeros(2), np.zeros(2), np.zeros(2), np.zeros(2), np.eye(2)
    for t in range(1, epochs + 1):
        g = gradient(p)
        if optimizer == "sgd":
            d = -g
        elif optimizer == "adadelta":
            s = 0.9 * s + 0.1 * g * g
            d = -g * np.sqrt((m + 1e-6) / (s + 1e-6))
            m = 0.9 * m + 0.1 * d * d
        elif optimizer == "adamw":
            m, s = 0.9 * m + 0.1 * g, 0.999 * s + 0.001 * g * g
            d = -0.01 * p - m / (1 - 0.9**t) / (np.sqrt(s / (1 - 0.999**t)) + 1e-8)
        elif optimizer == "newton":
            d = -np.linalg.solve(hessian(p), g)
        elif optimizer == "conjugate-gradient":
            size = before @ before
            d, before = -g + (max(0, g @ (g - before) / size) if size else 0) * d, g
        else:
            d = -b @ g
        step = search(p, g, d) * d
        p = p + step
        if optimizer == "bfgs" and (curving := step @ (change := gradient(p) - g)) > 1e-300:
            left = np.eye(2) - np.outer(step, change) / curving
            b = left @ b @ left.T + np.outer(step, step) / curving
        record.append((p, value(p)))
    return record


def jax_adam(x, y, lr, batch_size, epochs):
    """Returns the compiled loop, which records the same. Importing and compiling are not timed."""
    import jax
    import jax.numpy as jnp
    import optax

    jax.config.update("jax_enable_x64", True)
    design, y = jnp.column_stack([x, np.ones(len(y))]), jnp.asarray(y)
    optimizer, theta = optax.adam(lr), jnp.zeros(design.shape[1])

    def loss(theta, xs, ys):
        return jnp.mean((xs @ theta - ys) ** 2) / 2

    def step(state, batch):
        theta, memory = state
        change, memory = optimizer.update(jax.grad(loss)(theta, design[batch], y[batch]), memory)
        return (theta + change, memory), (theta + change, loss(theta + change, design, y))

    scan = jax.jit(lambda batches: jax.lax.scan(step, (theta, optimizer.init(theta)), batches)[1])

    def run(seed):
        order = np.random.default_rng(seed).permuted(
            np.tile(np.arange(len(y)), (epochs, 1)), axis=1
        )
        return jax.block_until_ready(scan(order.reshape(-1, batch_size)))

    run(0)
    return run
