"""How much frequency-domain ICA improves the signal-to-interference ratio, over many rooms."""

from collections.abc import Callable
from itertools import combinations, product

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment
from scipy.signal import istft, stft

import tsbss
from tsbss.simulate import (
    room_mixture,
)

from . import Rows, repeat, table


def improvement(images: np.ndarray, separate: Callable[[np.ndarray], np.ndarray]) -> float:
    """The mean gain in decibels over the sources, each against its own best microphone."""

    def ratios(parts: np.ndarray) -> np.ndarray:
        return 10 * np.log10(parts.var(axis=1) / (parts.sum(axis=0) - parts).var(axis=1))

    after = ratios(np.array([separate(image) for image in images]))
    matched = after[linear_sum_assignment(after, maximize=True)]
    return float(np.mean(matched - ratios(images).max(axis=1)))


def auxiva(x: np.ndarray, window: int) -> Callable[[np.ndarray], np.ndarray]:
    """The filters of pyroomacoustics' AuxIVA with its defaults, projected back on microphone 1."""
    import pyroomacoustics

    framing = {"nperseg": window, "noverlap": 3 * window // 4}
    spectra = stft(x.T, **framing)[2].T
    unmixing = pyroomacoustics.bss.auxiva(spectra, return_filters=True)[1]
    unmixing *= np.linalg.inv(unmixing)[:, 0, :, None]

    def separate(y: np.ndarray) -> np.ndarray:
        separated = unmixing @ stft(y.T, **framing)[2].swapaxes(0, 1)
        return istft(separated.swapaxes(0, 1), **framing)[1].T[: len(y)]

    return separate


def shoebox(sounds: np.ndarray, rng: Generator) -> np.ndarray:
    """Images in a 5 x 4 x 3 m room with a reverberation time of 0.15 s; microphones 10 cm apart."""
    import pyroomacoustics as pra

    (n, k), size = sounds.shape, [5, 4, 3]
    absorption, order = pra.inverse_sabine(0.15, size)
    room = pra.ShoeBox(size, fs=8000, materials=pra.Material(absorption), max_order=order)
    bearings = (np.arange(k) + rng.uniform(0.2, 0.8, k)) * np.pi / k
    for sound, bearing in zip(sounds.T, bearings, strict=True):
        place = [2.4 + 1.2 * np.cos(bearing), 1.7 + 1.2 * np.sin(bearing), 1.5]
        room.add_source(place, signal=(sound - sound.mean()) / sound.std())
    room.add_microphone_array(np.array([[2.3 + 0.1 * j, 1.7, 1.4] for j in range(k)]).T)
    return room.simulate(return_premix=True).mT[:, :n]


def gains(rng: Generator, play: Callable[..., np.ndarray], sounds: np.ndarray) -> list[float]:
    images = play(sounds, rng)
    x = images.sum(axis=0)
    fit = tsbss.frequency_domain_ica(x)
    separators = (fit.transform, tsbss.fastica(x).transform, auxiva(x, fit.window))
    return [improvement(images, separate) for separate in separators]


@table(runs=20, first_seed=1000)
def rooms(seeds: range) -> Rows:
    sounds = tsbss.datasets.cocktail_party()
    plays: dict[str, Callable[..., np.ndarray]] = {
        "32 ms": lambda s, rng: room_mixture(s, reverberation=256, rng=rng).images,
        "128 ms": lambda s, rng: room_mixture(s, reverberation=1024, rng=rng).images,
        "Shoebox": shoebox,
    }
    yield "Room; sounds", "Median", "Least", "At least 10 dB", "FastICA", "AuxIVA"
    for (room, play), chosen in product(plays.items(), [*combinations(sounds, 2), tuple(sounds)]):
        ours, *_ = outcomes = repeat(gains, seeds, play, sounds[list(chosen)].to_numpy())
        median, *peers = (f"{np.median(each):.1f}" for each in outcomes)
        name = f"{room}; {', '.join(label[-1] for label in chosen)}"
        yield name, median, f"{ours.min():.1f}", f"{(ours >= 10).sum()} of {len(ours)}", *peers
