"""A small JAX job that spends half of its time preparing input."""
import jax
import numpy


def prepare(step):
    return numpy.full([1024, 1024], sum(number % 3 for number in range(500_000 + step)), "float32")


@jax.jit
def update(weights, batch):
    return jax.lax.fori_loop(0, 200, lambda _, value: jax.numpy.tanh(value @ batch), weights)


weights = jax.numpy.ones([4096, 1024])
for step in range(60):
    weights = update(weights, prepare(step))
    total = float(weights.sum())
print(total)
