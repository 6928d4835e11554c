from tests.prediction.generated import both_ways  # noqa: F401
