"""SuperSuit's wrappers, with the environments in worker processes. Needs the [supersuit] extra."""

import numpy as np
import supersuit

import atc_marl


def make_batch(copies, workers):
    env = atc_marl.make_env("conflict", backend="compiled")
    env = supersuit.frame_stack_v1(env, 3)
    # A finished aircraft stays, with zero observations, until its episode ends.
    env = supersuit.black_death_v3(env)
    return supersuit.concat_vec_envs_v1(
        supersuit.pettingzoo_env_to_vec_env_v1(env), copies, workers
    )


if __name__ == "__main__":
    batch = make_batch(copies=2, workers=2)
    observations, _ = batch.reset(seed=0)
    for _ in range(200):
        actions = np.array([batch.action_space.sample() for _ in range(batch.num_envs)])
        observations, rewards, *_ = batch.step(actions)
    print(observations.shape)
    batch.close()
