"""A stream's state is saved as NumPy arrays and JSON, so loading it unpickles nothing."""

import io
import json
from operator import attrgetter
from os import PathLike
from pathlib import Path

import numpy as np

from schurfolio.errors import InputError
from schurfolio.estimators.registry import ESTIMATORS
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.files import save_arrays

FORMAT, FORMAT_VERSION = "schurfolio-stream", 1


def save_state(stream: StreamingEstimator, path: str | PathLike[str]) -> None:
    """Write a stream's state to a file, from which `load_state` resumes it exactly.

    Parameters
    ----------
    stream
        One of schurfolio's own streaming estimators, fitted.
    path
        An .npz file. An existing one is replaced only if it is a saved stream.
    """
    name = ESTIMATORS.name_of(stream)
    if name is None or not hasattr(stream, "feature_names_in_"):
        raise InputError("Only one of schurfolio's own streams can be saved, once it is fitted.")
    if Path(path).exists() and Path(path).stat().st_size:
        try:
            load_state(path)
        except InputError:
            raise InputError(f"{path} holds something else. Choose another name.") from None
    about = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "estimator": name,
        "settings": stream.get_params(deep=False),
        "assets": stream.feature_names_in_.tolist(),
        "waiting": [*stream.waiting_.items()],
    }
    arrays = {key: attrgetter(place)(stream) for key, place in stream.STATE.items()}
    # Assets may be named by NumPy's integers, which JSON does not know.
    save_arrays(Path(path), arrays | {"about": json.dumps(about, default=np.generic.item)})


def load_state(path: str | PathLike[str]) -> StreamingEstimator:
    """Read a streaming estimator back, ready for its next row.

    Parameters
    ----------
    path
        A file that `save_state` wrote.
    """
    content = Path(path).read_bytes()
    try:
        with np.load(io.BytesIO(content)) as file:
            arrays = dict(file)
        about = json.loads(arrays.pop("about").item())
        if about["format"] != FORMAT or about["format_version"] > FORMAT_VERSION:
            raise ValueError("it is of another or a later format")
        stream = ESTIMATORS.classes[about["estimator"]](**about["settings"])
    except Exception as error:  # a damaged zip file can raise many kinds of error
        raise InputError(
            f"{path} is no saved stream that this schurfolio can read: {error}"
        ) from None
    assert isinstance(stream, StreamingEstimator)
    stream.reset(np.array(about["assets"], object))
    stream.waiting_ = dict(about["waiting"])
    for key, value in arrays.items():
        owner, _, name = stream.STATE[key].rpartition(".")
        holder = attrgetter(owner)(stream) if owner else stream
        setattr(holder, name, value if value.ndim else value.item())
    return stream
