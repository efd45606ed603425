"""The manual's code runs, its links lead somewhere, and it names the whole catalogue."""

import re
import runpy
import shlex
import sys

import pytest

import atc_marl
import atc_marl_baselines
from atc_marl.actions import ACTIONS
from atc_marl.cli.commands import app
from atc_marl.envs.options import ENVIRONMENTS
from atc_marl.evaluation import suite
from atc_marl.observations import OBSERVATIONS
from atc_marl.rewards import REWARDS
from atc_marl_baselines import training
from atc_marl_baselines.config import LearnerConfig
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=\"([\w.]+)\")?\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def small_budgets(monkeypatch, tmp_path):
    """Everything runs for real, in an empty folder, but briefly."""
    train, episode_seeds = training.train, suite.episode_seeds

    def brief_training(*arguments, **settings):
        brief = {"minutes": None, "steps": 500, "aircraft_per_batch": 40, "progress": False}
        return train(*arguments, **settings | brief)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "train", brief_training)
    monkeypatch.setattr(
        "atc_marl.evaluation.report.episode_seeds", lambda *a: episode_seeds(*a)[:2]
    )
    assert atc_marl_baselines.train is brief_training


@pytest.mark.usefixtures("small_budgets")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs(page, tmp_path):
    """Titled blocks are files. In `sh` blocks the atc-marl commands run; `text` blocks do not."""
    names = {"__name__": "manual"}
    for language, title, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            (tmp_path / title).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                if line.startswith("atc-marl "):
                    assert not app(shlex.split(line, comments=True)[1:], standalone_mode=False)


@pytest.mark.usefixtures("small_budgets")
@pytest.mark.parametrize("script", ["train_ppo.py", "train_mappo.py"])
def test_training_scripts_run(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(str(ROOT / "examples" / script))
    assert "safety_events" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_name_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    options = [
        name for model in (*ENVIRONMENTS.values(), LearnerConfig) for name in model.model_fields
    ]
    arrays = [name for name in vars(atc_marl.Traffic) if not name.startswith("_")]
    terms = [name for name in (*OBSERVATIONS, *REWARDS, *ACTIONS) if "neighbours_" not in name]
    assert [name for name in (*options, *arrays, *terms) if f"`{name}" not in manual] == []
