import os

from hypothesis import HealthCheck, Phase, settings

# The tests run side by side, where a pool of BLAS threads only spins.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],  # shrinking a whole selection takes minutes
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
