"""Each interface on the default `sector`, as a multiple of bare BlueSky in the same run.

python benchmarks/speed.py [WORD ...]    times only the rows whose names hold every word
"""

import os
import sys

import timing

import atc_marl


def on_one_core(timer, *arguments, **options):
    atc_marl.set_threads(1)
    try:
        return timer(*arguments, **options)
    finally:
        atc_marl.set_threads(os.cpu_count())


DECISIONS, AGENT_STEPS = "decisions/s", "agent-steps/s"
ROWS = {
    "`make_env`, BlueSky": (DECISIONS, lambda: timing.single(6)),
    "`make_env`, compiled": (DECISIONS, lambda: timing.single(3, backend="compiled")),
    "`make_vec_env`, BlueSky, 512 worlds, one core": (
        AGENT_STEPS,
        lambda: on_one_core(timing.batched, 6, num_envs=512),
    ),
    "`make_vec_env`, compiled, 2,048 worlds": (
        AGENT_STEPS,
        lambda: timing.batched(6, num_envs=2048, backend="compiled"),
    ),
    "PPO training, end to end": (AGENT_STEPS, lambda: timing.training(25)),
    "MAPPO training, end to end": (AGENT_STEPS, lambda: timing.training(25, algo="mappo")),
    "`evaluate`, 1,000 episodes on BlueSky": (AGENT_STEPS, timing.scoring),
}


def main(words):
    print(timing.hardware())
    print("| interface | rate | bare BlueSky | multiple |\n| --- | --- | --- | --- |")
    for name, (unit, measure) in ROWS.items():
        if all(word in name for word in words):
            # The yardstick is timed on both sides of each row, since a shared machine drifts.
            before, figure, after = timing.bare_bluesky(1.5), measure(), timing.bare_bluesky(1.5)
            bare = (before + after) / 2 * (1 if unit == DECISIONS else timing.BARE_AIRCRAFT)
            print(
                f"| {name} | {figure:,.0f} {unit} | {bare:,.0f} | {figure / bare:.3g} × |",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
