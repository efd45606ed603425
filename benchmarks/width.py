"""Everything else that users call: sizes, terms, files, pictures, start-up, memory and a peer.

python benchmarks/width.py PART ...

The parts are sizes, environments, terms, learners, onnx, files, start, cold, memory, adapters
and peer.

`sizes` saves docs/images/scaling.png. `adapters` needs the sb3 and rllib extras; `peer` needs
bluesky-gym, from PyPI, and the sb3 extra.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import timing
from matplotlib.figure import Figure

import atc_marl
from atc_marl import importers
from atc_marl.actions import ACTIONS
from atc_marl.envs.options import ENVIRONMENTS
from atc_marl.observations import OBSERVATIONS
from atc_marl.rewards import REWARDS
from atc_marl.scenarios import write_scenarios

ENVS = tuple(ENVIRONMENTS)
CONDITIONS = {
    "the defaults": {},
    "preset 3d": {"preset": "3d"},
    "wind": {"wind_mps": (0, 30)},
    "a mixed fleet": {"aircraft_type": ("A320", "B744", "E190")},
    "noise": {"position_noise_m": 100},
    "surveillance delay": {"surveillance_delay_s": 4},
    "pilot delay": {"pilot_delay_s": 4},
    "late entry": {"entry_spread_s": 300},
    "5 agents of 10": {"n_agents": 5},
    "stack 4": {"stack": 4},
}
COMPILED = {"backend": "compiled"}


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def sizes():
    figure = Figure((9, 3.4), dpi=150, layout="constrained")
    by_worlds, by_aircraft = figure.subplots(1, 2)
    worlds, fleets = (1, 8, 64, 512, 4096, 16_384), (1, 3, 10, 30, 100, 300, 1000)
    for name in ENVS:
        rates = [timing.batched(0.6, name, n, warm_up=5, **COMPILED) for n in worlds]
        print(
            name,
            "compiled, agent-steps/s by worlds:",
            dict(zip(worlds, map(round, rates), strict=True)),
        )
        by_worlds.loglog(worlds, rates, "o-", label=f"{name}, compiled")
    rates = [timing.batched(0.6, "sector", n, warm_up=1) for n in worlds[:5]]
    print(
        "sector bluesky, agent-steps/s by worlds:",
        dict(zip(worlds, map(round, rates), strict=False)),
    )
    by_worlds.loglog(worlds[:5], rates, "o--", label="sector, BlueSky")
    costs = []
    for n in fleets:
        crowd = {"n_aircraft": n, "sector_area_nm2": max(15_000, 1500 * n)}
        costs.append(1e6 / timing.batched(0.9, "sector", 10_000 // n, 5, **crowd, **COMPILED))
    print(
        "µs per agent-step by aircraft:",
        dict(zip(fleets, np.round(costs, 2).tolist(), strict=True)),
    )
    by_aircraft.semilogx(fleets, costs, "o-")
    by_worlds.set(xlabel="worlds", ylabel="agent-steps/s")
    by_worlds.legend(frameon=False, fontsize=8)
    by_aircraft.set(
        xlabel="aircraft per world (1,500 NM² each from 10)",
        ylabel="µs per agent-step",
        ylim=(0, 1.3 * max(costs)),
    )
    for axes in figure.axes:
        axes.grid(alpha=0.25)
    figure.savefig("docs/images/scaling.png")


def environments():
    cases = {name: (name, {}) for name in ENVS if name != "sector"}
    cases |= {f"sector, {label}": ("sector", options) for label, options in CONDITIONS.items()}
    print("decisions/s of make_env, then agent-steps/s of 512 worlds; BlueSky, then compiled")
    for label, (name, options) in cases.items():
        both = [options | {"backend": backend} for backend in ("bluesky", "compiled")]
        rates = [timing.single(1, name, **each) for each in both]
        rates += [timing.batched(1.5, name, 512, 100, **each) for each in both]
        print(f"| {label} |", " | ".join(f"{rate:,.0f}" for rate in rates), "|", flush=True)


def learners():
    choices = [{"algo": algo} for algo in ("ppo", "mappo", "reinforce", "sac", "ddpg", "dqn")]
    for settings in (*choices, {"network": "attention"}, {"network": "lstm"}):
        rates = {name: round(timing.training(8, name, **settings)) for name in ENVS[1:3]}
        print(*settings.values(), "agent-steps/s:", rates, flush=True)


def onnx():
    """onnxruntime is given one thread."""
    from atc_marl_baselines import export

    observations, _ = atc_marl.make_vec_env("sector", 100, **COMPILED).reset(seed=0)
    with tempfile.TemporaryDirectory() as folder:
        export("sector", out=Path(folder, "sector.onnx"))
        policy = atc_marl.load_policy(Path(folder, "sector.onnx"))
    for count in (1, 1000):
        rows = observations.reshape(1000, -1)[:count]
        calls = timing.rate(lambda rows=rows: len(policy(rows)) / len(rows), 1)
        print(f"ONNX decides for {count:,} aircraft in {1000 / calls:.3f} ms")


def terms():
    def cost(**options):
        bare = {"observations": "time_used", "rewards": {}, "action": "discrete"}
        return round(
            1e6 / timing.batched(0.3, num_envs=512, warm_up=2, **bare | options, **COMPILED), 2
        )

    def hurry(traffic):
        return traffic.cas_mps / 160

    few = [n for n in OBSERVATIONS if "neighbours" not in n or n[-2:] in ("_1", "_4", "16")]
    print("µs per agent-step with almost no terms:", cost())
    print("with one observation:", {name: cost(observations=name) for name in (*few, "grid")})
    print("with one reward:", {name: cost(rewards=name) for name in REWARDS})
    print("with a user's NumPy reward:", cost(rewards=hurry))
    print("with each action scheme:", {name: cost(action=name) for name in ACTIONS})


def files():
    source = atc_marl.make_env(**COMPILED).engine.task.source
    scenarios = [source.scenario(seed) for seed in range(1000)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flights = [(s.name, a) for s in scenarios for a in s.aircraft]
        rows = (
            f"{name},{a.callsign},A320,{a.start_latlon[0]},{a.start_latlon[1]},9,150,350\n"
            for name, a in flights
        )
        (folder / "a.csv").write_text(
            "scenario,callsign,type,lat,lon,hdg,cas_mps,alt_m\n" + "".join(rows)
        )
        commands = (f"00:00:00>CRE A{k} A320 {k / 100} 4 90 FL100 250\n" for k in range(1000))
        (folder / "a.scn").write_text("".join(commands))
        timing.started()
        log = {"flights": folder / "log.jsonl", **COMPILED}
        jobs = {
            "write 1,000 scenarios": lambda: write_scenarios(folder / "a.jsonl", scenarios),
            "read them": lambda: atc_marl.make_env(scenarios=folder / "a.jsonl"),
            "read 10,000 flights of CSV": lambda: importers.read(folder / "a.csv"),
            "read 1,000 aircraft of .scn": lambda: importers.read(folder / "a.scn"),
            "evaluate 1,000 episodes": lambda: atc_marl.evaluate("sector", "route", **COMPILED),
            "the same with a flight log": lambda: atc_marl.evaluate("sector", "route", **log),
        }
        for label, job in jobs.items():
            print(f"{label}: {seconds_of(job):.2f} s")
        for aircraft in (10, 300):
            for suffix in ("png", "gif", "html", "kml", "geojson", "csv", "scn"):
                options = {"out": folder / f"a.{suffix}", "n_aircraft": aircraft, **COMPILED}
                taken_s = seconds_of(
                    lambda options=options: atc_marl.render("sector", "route", **options)
                )
                print(f"render {aircraft} aircraft as {suffix}: {taken_s:.2f} s")
    env = atc_marl.make_env(render_mode="rgb_array", **COMPILED)
    env.reset(seed=0)
    frames = timing.rate(
        lambda: env.step(dict.fromkeys(env.agents, 0)) and env.render().ndim // 3, 1
    )
    print(f"rgb_array: {frames:.0f} frames/s")


FIRST_STEP = """
import atc_marl
env = atc_marl.make_env(backend="compiled")
env.reset()
env.step(dict.fromkeys(env.agents, 0))
"""


def start():
    jobs = {
        "import": ["-c", "import atc_marl"],
        "--help": ["-m", "atc_marl", "--help"],
        "first step": ["-c", FIRST_STEP],
    }
    for label, arguments in jobs.items():
        run = [sys.executable, *arguments]
        times = [
            seconds_of(lambda run=run: subprocess.run(run, check=True, capture_output=True))
            for _ in range(3)
        ]
        print(f"{label}: {np.median(times):.2f} s")


def cold():
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"NUMBA_CACHE_DIR": folder, "XDG_CACHE_HOME": folder}
        began = time.perf_counter()
        processes = [
            subprocess.Popen([sys.executable, "-c", FIRST_STEP], env=env) for _ in range(8)
        ]
        print(
            "exit codes of eight cold starts:",
            [p.wait() for p in processes],
            f"{time.perf_counter() - began:.0f} s",
        )


def _resident_mb():
    return round(
        int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6
    )


def memory():
    """Linux only. Run it alone, since it reports the peak of the whole process."""
    timing.batched(1, num_envs=16_384, warm_up=150, **COMPILED)
    print(
        "peak MB with 16,384 worlds:",
        round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1.024e-3),
    )
    for backend, worlds in {"compiled": 1000, "bluesky": 10}.items():
        options = {"backend": backend, "max_cycles": 1, "decision_interval_s": 1}
        vec, held = atc_marl.make_vec_env("sector", worlds, **options), []
        vec.reset(seed=0)
        for _ in range(5):
            for _ in range(200):
                vec.step(np.zeros((worlds, 10)))
            held.append(_resident_mb())
        print(f"MB after each fifth of {1000 * worlds:,} resets on {backend}:", held)


def adapters():
    from atc_marl.libraries.rllib import AtcMultiAgentEnv
    from atc_marl.libraries.sb3 import AtcVecEnv

    for name in ENVS:
        print(f"{name} make_env: {timing.single(1, name, **COMPILED):,.0f} decisions/s")
        sb3 = AtcVecEnv(name, 1024)
        sb3.reset()
        actions = timing.wandering(sb3.action_space, (1024,))
        steps = timing.rate(lambda e=sb3, a=actions: len(e.step(next(a))[1]), 1.5, warm_up=100)
        print(f"{name} SB3, 1,024 slots: {steps:,.0f} agent-steps/s")
    rllib = AtcMultiAgentEnv(COMPILED)
    rllib.reset(seed=0)

    def decide():
        if (
            rllib.step(dict.fromkeys(rllib.agents, 0))[2]["__all__"]
            or not rllib.parallel_env.agents
        ):
            rllib.reset()
        return 1

    print(f"sector RLlib: {timing.rate(decide, 1):,.0f} decisions/s")


def peer():
    """bluesky-gym starts BlueSky its own way, so each of its tasks runs in another process."""
    for theirs, ours in {"PlanWaypointEnv-v0": "waypoint", "SectorCREnv-v0": "sector"}.items():
        script = Path(__file__).with_name("peer.py")
        with tempfile.TemporaryDirectory() as home:
            options = {
                "env": os.environ | {"HOME": home},
                "capture_output": True,
                "text": True,
                "check": True,
            }
            rate = float(
                subprocess.run([sys.executable, script, theirs], **options).stdout.split()[-1]
            )
        rates = [timing.single(3, ours, backend=backend) for backend in ("bluesky", "compiled")]
        print(
            f"decisions/s: {theirs} {rate:,.0f}; {ours} on BlueSky, compiled:", *map(round, rates)
        )


if __name__ == "__main__":
    parts = (sizes, environments, terms, learners, onnx, files, start, cold, memory, adapters, peer)
    print(timing.hardware())
    for chosen in sys.argv[1:]:
        {part.__name__: part for part in parts}[chosen]()
