#!/usr/bin/env python3
"""Writes a toy Llama with random weights as GGUF, so that llama.cpp can serve something on one CPU core.

Usage: toy_model.py FILE.gguf
"""

import random
import string
import struct
import sys
from pathlib import Path

WIDTH = 128
LAYERS = 4
HEADS = 4
HIDDEN = 384
CONTEXT = 8192
ALIGNMENT = 32

# GGUF's numbers for the types of values, tensors and tokens.
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
TENSOR_F32, TENSOR_F16 = 0, 1
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6

Tensor = tuple[str, list[int], int, bytes]


def text(value: str) -> bytes:
    encoded = value.encode()
    return struct.pack("<Q", len(encoded)) + encoded


def entry(key: str, kind: int, value: bytes) -> bytes:
    return text(key) + struct.pack("<I", kind) + value


def array(key: str, kind: int, items: list[bytes]) -> bytes:
    return entry(key, ARRAY, struct.pack("<IQ", kind, len(items)) + b"".join(items))


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % ALIGNMENT)


def vocabulary() -> list[tuple[str, int]]:
    """Single letters, with and without the mark of a space before them. Anything else falls back on bytes."""
    special = [("<unk>", UNKNOWN), ("<s>", CONTROL), ("</s>", CONTROL)]
    letters = [(space + letter, NORMAL) for space in ("", "▁") for letter in string.ascii_lowercase]
    return [*special, *((f"<0x{byte:02X}>", BYTE) for byte in range(256)), ("▁", NORMAL), *letters]


def metadata(tokens: list[tuple[str, int]]) -> list[bytes]:
    sizes = {
        "context_length": CONTEXT,
        "embedding_length": WIDTH,
        "block_count": LAYERS,
        "feed_forward_length": HIDDEN,
        "attention.head_count": HEADS,
    }
    return [
        entry("general.architecture", STRING, text("llama")),
        *(entry(f"llama.{key}", UINT32, struct.pack("<I", size)) for key, size in sizes.items()),
        entry("llama.attention.layer_norm_rms_epsilon", FLOAT32, struct.pack("<f", 1e-5)),
        entry("tokenizer.ggml.model", STRING, text("llama")),
        array("tokenizer.ggml.tokens", STRING, [text(token) for token, _ in tokens]),
        array("tokenizer.ggml.scores", FLOAT32, [struct.pack("<f", 0)] * len(tokens)),
        array("tokenizer.ggml.token_type", INT32, [struct.pack("<i", kind) for _, kind in tokens]),
    ]


def tensors(tokens: list[tuple[str, int]]) -> list[Tensor]:
    draw = random.Random(0)

    def matrix(name: str, columns: int, spreads: list[float]) -> Tensor:
        rows = (struct.pack(f"<{columns}e", *(draw.gauss(0, spread) for _ in range(columns))) for spread in spreads)
        return f"{name}.weight", [columns, len(spreads)], TENSOR_F16, b"".join(rows)

    def norm(name: str) -> Tensor:
        return f"{name}.weight", [WIDTH], TENSOR_F32, struct.pack("<f", 1) * WIDTH

    # Only letters get a chance of being said, so that every token of an answer prints.
    found = [
        matrix("token_embd", WIDTH, [0.05] * len(tokens)),
        matrix("output", WIDTH, [1.0 if kind == NORMAL else 0.0 for _, kind in tokens]),
        norm("output_norm"),
    ]
    for layer in range(LAYERS):
        found += [norm(f"blk.{layer}.{part}_norm") for part in ("attn", "ffn")]
        found += [matrix(f"blk.{layer}.attn_{part}", WIDTH, [0.05] * WIDTH) for part in ("q", "k", "v", "output")]
        found += [matrix(f"blk.{layer}.ffn_{part}", WIDTH, [0.05] * HIDDEN) for part in ("gate", "up")]
        found.append(matrix(f"blk.{layer}.ffn_down", HIDDEN, [0.05] * WIDTH))
    return found


def gguf() -> bytes:
    tokens = vocabulary()
    entries, weights = metadata(tokens), tensors(tokens)
    header = b"GGUF" + struct.pack("<IQQ", 3, len(weights), len(entries)) + b"".join(entries)
    body = b""
    for name, shape, kind, data in weights:
        header += text(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, len(body))
        body += padded(data)
    return padded(header) + body


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).write_bytes(gguf())
