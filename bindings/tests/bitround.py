"""The peer of gosz advise: BitRound at 99% of the real information, by xbitinfo's definitions, and then zstd."""

import numcodecs
import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy, norm

BITS_OF_BYTES = np.unpackbits(np.arange(256, dtype="u1")[:, None], axis=1).astype("f8")


def words_of(values: NDArray) -> NDArray:
    """Return the floats' bits, with each exponent as a sign and a magnitude."""
    info, word = np.finfo(values.dtype), np.dtype(f"u{values.itemsize}").type
    words, field = values.view(word), word((2**info.nexp - 1) << info.nmant)
    exponents = ((words & field) >> word(info.nmant)).astype("i8") - (info.maxexp - 1)
    signed = np.abs(exponents) | (exponents < 0) << (info.nexp - 1)
    return words & ~field | signed.astype(word) << word(info.nmant)


def share_of_ones(words: NDArray) -> NDArray:
    columns = words.view("u1").reshape(-1, words.itemsize).T[::-1]
    return np.concatenate([np.bincount(column, minlength=256) @ BITS_OF_BYTES for column in columns]) / words.size


def bits_to_keep(values: NDArray) -> int:
    """Return the bits of the mantissa that hold 99% of the information along the last axis. NaN is masked."""
    words, valid = words_of(values), np.isfinite(values)
    are_valid = valid[..., :-1] & valid[..., 1:]
    first, second = words[..., :-1][are_valid], words[..., 1:][are_valid]
    if first.size < 8:
        return 0
    a, b, both = share_of_ones(first), share_of_ones(second), share_of_ones(first & second)
    joint = np.maximum([both, a - both, b - both, 1 - a - b + both], 0)
    information = entropy([a, 1 - a], base=2) + entropy([b, 1 - b], base=2) - entropy(joint, base=2)
    lean = norm.ppf(0.995) / 2 / np.sqrt(first.size)
    information[information <= 1 - entropy([0.5 + lean, 0.5 - lean], base=2)] = 0
    information[information <= 1.5 * information[-4:].max()] = 0
    last = int(np.argmax(np.cumsum(information) > 0.99 * information.sum()))
    return max(last - np.finfo(values.dtype).nexp, 0)


def compress(values: NDArray) -> tuple[int, NDArray]:
    """Return the bytes that the values take, and what they become."""
    rounded = np.asarray(numcodecs.BitRound(bits_to_keep(values)).encode(values.copy())).view(values.dtype)
    return len(numcodecs.Zstd(level=10).encode(rounded)), rounded.reshape(values.shape)
