"""Which tile suits a CPU. Importing this does not load Numba."""

import os

from llvmlite import binding

_TILES = {"+avx512vnni": "avx512-vnni", "+avx512bw": "avx512", "+avx2": "avx2"}


def tile_for(features: str) -> str:
    return next((name for feature, name in _TILES.items() if feature in features.split(",")), "portable")


def expected_tile() -> str:
    """For the features that Numba will target, which its environment variables may lower."""
    if "NUMBA_CPU_FEATURES" in os.environ or os.environ.get("NUMBA_CPU_NAME", "").lower() == "generic":
        return tile_for(os.environ.get("NUMBA_CPU_FEATURES", ""))
    return tile_for("" if os.environ.get("NUMBA_ENABLE_AVX") == "0" else binding.get_host_cpu_features().flatten())
