"""MNE's Raw and Epochs as frames of their good channels, and channels written back into copies."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsbss._core.containers.kinds import Segment, is_mne, kind_of
from tsbss._core.frames import require_columns
from tsbss._numerics.arrays import Indices


def data_channels(infos: Sequence[Any], where: str) -> pd.Index:
    """The brain channels of the first recording that none of the recordings marks as bad."""
    first, bad = infos[0], {name for info in infos for name in info["bads"]}
    types = first.get_channel_types()
    try:
        wanted = first.get_channel_types(unique=True, only_data_chs=True)
    except ValueError:
        wanted = []
    names = [n for n, t in zip(first.ch_names, types, strict=True) if t in wanted and n not in bad]
    if not names:
        raise ValueError(
            f"{where} has no good data channel, such as EEG or MEG; its types are "
            f"{', '.join(dict.fromkeys(types))}. Change them with set_channel_types, or see "
            'info["bads"].'
        )
    return pd.Index(names)


def find_channels(info: Any, channels: pd.Index, where: str) -> Indices:
    """Where these channels stand in a recording, which must not mark them as bad."""
    require_columns(channels, info.ch_names, where)
    if bad := [name for name in info["bads"] if name in channels]:
        raise ValueError(
            f"{where} marks {', '.join(map(repr, bad))} as bad, but the fit uses "
            f"{'them' if len(bad) > 1 else 'it'}, so the fault would spread to every channel. Use "
            "interpolate_bads, or fit again with the same channels marked."
        )
    return pd.Index(info.ch_names).get_indexer(channels)


def _picks(info: Any, channels: pd.Index | None, where: str) -> tuple[pd.Index, Indices]:
    if channels is None:
        channels = pd.Index([name for name in info.ch_names if name not in info["bads"]])
    return channels, find_channels(info, channels, where)


def from_raw(raw: Any, where: str, channels: pd.Index | None) -> Segment:
    names, picks = _picks(raw.info, channels, where)
    values = raw.get_data(picks, verbose=False)
    frame = pd.DataFrame(values.T, pd.Index(raw.times, name="seconds"), names, copy=False)
    notes = raw.annotations
    onsets = notes.onset - raw.first_time
    starts, stops = (
        raw.time_as_index(times, use_rounding=True).clip(0, len(frame)).tolist()
        for times in (onsets, onsets + notes.duration)
    )
    bad, breaks = np.zeros(len(frame), bool), []
    for description, start, stop in zip(notes.description, starts, stops, strict=True):
        if description.lower().startswith(("bad", "edge")):  # as MNE's own fits and filters do
            bad[start:stop] = True
            breaks.append(start)
    return Segment(frame, bad=bad if bad.any() else None, breaks=tuple(breaks))


def from_epochs(epochs: Any, where: str, channels: pd.Index | None) -> list[Segment]:
    names, picks = _picks(epochs.info, channels, where)
    # Reading drops the epochs that fail their rejection rule, and the input must not change.
    epochs = epochs if epochs.preload else epochs.copy().drop_bad(verbose="error")
    if not len(epochs):
        raise ValueError(f"{where} has no epochs left; see its drop_log.")
    times = pd.Index(epochs.times, name="seconds")
    values = epochs.get_data(picks, verbose=False)
    return [Segment(pd.DataFrame(epoch.T, times, names, copy=False)) for epoch in values]


def written_into(x: Any, channels: Any) -> Any:
    """Copies of the recordings `x` that hold these channels; for other input, the channels."""
    is_list = isinstance(x, list | tuple)
    if not all(map(is_mne, x if is_list else [x])):
        return channels
    frames, copies = list(channels) if isinstance(channels, list) else [channels], []
    for item in x if is_list else [x]:
        with sys.modules["mne"].use_log_level("warning"):
            copy = item.copy().load_data()
        picks = find_channels(copy.info, frames[0].columns, "x")
        if kind_of(item) == "raw":
            copy[picks] = frames.pop(0).to_numpy().T
        else:
            values = copy.get_data()  # of all channels, since older MNE ignores the picks here
            values[:, picks] = [frames.pop(0).to_numpy().T for _ in range(len(copy))]
            copy.apply_function(lambda _, new: new, "all", channel_wise=False, new=values)
        copies.append(copy)
    return copies if is_list else copies[0]
