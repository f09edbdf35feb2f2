"""What a stand-in GPU reports. The numbers are made up, and fill the fields that a GPU's do."""

from stand_in import interval

DEVICE = {"driver": "580.65.06", "architecture": "sm_90a", "confinement": "landlock"}


def _side(mean_us):
    samples = [mean_us * share for share in (0.99, 1.01, 1)]
    return {"mean_us": mean_us, "samples_us": samples, "witness_us": samples}


def _timing(speedup):
    return {
        "submission": _side(12 / speedup),
        "baseline": _side(12),
        "speedup": interval(speedup),
        "comparison": "FASTER",
        "replaced_pairs": 1,
        "hand_over_us": 96.5,
        "hand_over_samples_us": [96.25, 96.75],
        "forgery_bound_us": 14.5,
        "speed_of_light": {
            "time_us": 4,
            "bound": "memory",
            "share": speedup / 3,
            "best_speedup": 3,
        },
        "telemetry": {
            "sm_clock_mhz": 1980,
            "memory_clock_mhz": 2619,
            "power_limit_w": 700,
            "temperature_c": 40,
            "throttle_reasons": ["power cap"],
        },
    }


def scored(speedup):
    """The fields of a verdict on axpy_in_place. The speedup is between 1 and 3."""
    case = {
        "name": "large",
        "dimensions": {"n": 524288},
        "scored": True,
        "launches": 3,
        "full_checks": 2,
        "sampled_rows": 1,
        "error_share": 0.25,
        "timing": _timing(speedup),
    }
    return {
        "outcome": "SCORED",
        "speedup": interval(speedup),
        "comparison": "FASTER",
        "cases": [case],
        "protocol_version": 1,
        "baseline": {"library": "cuBLAS 13.1.0"},
        "conditions": {"turns": "spaced", "inputs": {"x": "cold", "y": "cold"}},
        "phases": [{"name": "timing large", "milliseconds": 12.5}],
        "feedback": {"step_times": [{"name": "axpy", "time_us": 12 / speedup, "share": 1}]},
    }
