"""Arrays of numbers from MATLAB files, old and new."""

import zlib
from pathlib import Path

import numpy as np

from radiopose.core.errors import RadioposeError, listed

MAX_BYTES = 64 << 20  # these data sets keep one frame in a file


def read_variables(path: Path, *names: str) -> dict[str, np.ndarray]:
    """Those of `names` that the file has, with axes in MATLAB's order."""
    import h5py
    from scipy.io import matlab

    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 20} MiB")
        if not h5py.is_hdf5(path):
            found = matlab.loadmat(path, variable_names=names)
            return {name: found[name] for name in names if name in found}
        with h5py.File(path) as file:  # MATLAB 7.3
            found = {name: array for name in names if isinstance(array := file.get(name), h5py.Dataset)}
            if any(array.nbytes > MAX_BYTES for array in found.values()):
                raise ValueError(f"it unpacks to over {MAX_BYTES >> 20} MiB")
            return {name: np.transpose(array[()]) for name, array in found.items()}
    except (
        OSError,
        ValueError,
        TypeError,
        IndexError,
        MemoryError,
        zlib.error,
        matlab.MatReadError,
    ) as error:
        raise RadioposeError(
            f"{path}: not a readable MATLAB file ({error}). Copy it again, or remove it."
        ) from error


def pick(
    path: Path, variables: dict[str, np.ndarray], names: tuple[str, ...], *shapes: tuple[int, ...]
) -> np.ndarray:
    """The first of `names`, which must be real numbers in one of `shapes`, axes of length one aside."""
    name = next((name for name in names if name in variables), None)
    if name is None:
        raise RadioposeError(f"{path}: it has no variable {' or '.join(names)}. Copy it again, or remove it.")
    array = np.asarray(variables[name]).squeeze()
    if array.dtype.kind not in "fiu" or array.shape not in shapes:
        raise RadioposeError(
            f"{path}: `{name}` is {array.dtype} {array.shape}; it should be real numbers of shape "
            f"{listed(shapes)}. Use the files as their authors publish them."
        )
    return array
