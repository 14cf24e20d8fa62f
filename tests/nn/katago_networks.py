"""Writing tiny KataGo network files with random weights."""

import gzip

import numpy as np


class Writer:
    def __init__(self, version, binary=True):
        self.version, self.binary = version, binary
        self.rng, self.parts = np.random.default_rng(version), []

    def words(self, *words):
        self.parts += [f"{word}\n".encode() for word in words]

    def floats(self, count, mean=0.0, spread=0.2):
        numbers = (mean + spread * self.rng.standard_normal(count)).astype("<f4")
        text = " ".join(f"{number:.9g}" for number in numbers).encode()
        self.parts += [b"@BIN@" + numbers.tobytes() if self.binary else text, b"\n"]

    def convolution(self, width, inputs, outputs):
        self.words("conv", width, width, inputs, outputs, 1, 1)
        self.floats(width * width * inputs * outputs, spread=1.2 / width / inputs**0.5)

    def dense(self, inputs, outputs):
        self.words("dense", inputs, outputs)
        self.floats(inputs * outputs, spread=0.7 / inputs**0.5)

    def bias(self, channels):
        self.words("bias", channels)
        self.floats(channels)

    def activation(self):
        self.words("activation", *["ACTIVATION_MISH"] * (self.version >= 11))

    def norm(self, channels):
        self.words("norm", channels, 0.001, 1, 1)
        for mean in (0, 1, 1, 0):
            self.floats(channels, mean, 0.1)
        self.activation()

    def pooling(self, channels, outputs):
        self.convolution(3 if outputs == 10 else 1, channels, 5)
        self.norm(5)
        self.dense(15, outputs)

    def block(self, kind, channels):
        is_nested = kind == "nested_bottleneck_block"
        width, middle = (1, 8) if is_nested else (3, 10)
        self.words(kind, "block", *[2] * is_nested)
        self.norm(channels)
        self.convolution(width, channels, middle)
        if kind == "gpool_block":
            self.pooling(channels, middle)
        for inner in ("gpool_block", "ordinary_block") * is_nested:
            self.block(inner, middle)
        self.norm(middle)
        self.convolution(width, middle, channels)

    def network(self, channels=36, is_human_style=False):
        version = self.version
        blocks = ["ordinary_block", "gpool_block", *["nested_bottleneck_block"] * (version >= 10)]
        self.words("tiny", version, 22, 19, *[20, 20, 20, 15, 40, 0.25, 30] * (version >= 13))
        self.words(*[int(is_human_style), *[0] * 7] * (version >= 15))
        self.words("trunk", len(blocks), channels, 10, 10, 5, 5, *[0] * 6 * (version >= 15))
        self.convolution(5, 22, channels)
        self.dense(19, channels)
        for kind in blocks:
            self.block(kind, channels)
        self.norm(channels)

        policies = 4 if version == 16 else 2 if version >= 12 else 1
        self.words("policy")
        self.convolution(1, channels, 7)
        self.pooling(channels, 7)
        self.norm(7)
        self.convolution(1, 7, policies)
        if version >= 15:
            self.dense(15, 7)
            self.bias(7)
            self.activation()
        self.dense(7 if version >= 15 else 15, policies)

        self.words("value")
        self.convolution(1, channels, 6)
        self.norm(6)
        self.dense(18, 9)
        self.bias(9)
        self.activation()
        for outputs in (3, 6 if version >= 9 else 4):
            self.dense(9, outputs)
            self.bias(outputs)
        self.convolution(1, 6, 1)
        return b"".join(self.parts)


def write_network(folder, version=15, binary=True, **options):
    path = folder / f"tiny-{version}.{'bin' if binary else 'txt'}.gz"
    path.write_bytes(gzip.compress(Writer(version, binary).network(**options)))
    return path
