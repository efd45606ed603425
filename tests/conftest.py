import os

import hypothesis
import pytest

os.environ["MPLBACKEND"] = "Agg"
hypothesis.settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(params=["compiled", "bluesky"])
def backend(request):
    return request.param


@pytest.fixture(params=["waypoint", "conflict", "sector", "routes", "urban"])
def name(request):
    return request.param
