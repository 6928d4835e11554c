import gc

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The collector would otherwise walk every imported module, over and over.
gc.set_threshold(100_000, 20, 100)


def pytest_collection_finish():
    gc.freeze()
