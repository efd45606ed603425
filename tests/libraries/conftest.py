import os

import pytest

# Set before anything imports Ray, which keeps it on loopback.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@pytest.fixture(scope="session")
def local_ray():
    import ray

    ray.init("local", num_cpus=2, include_dashboard=False)
    yield ray
    ray.shutdown()
