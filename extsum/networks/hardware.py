"""Where and in what precision the model runs."""

import ctypes
import platform
from dataclasses import dataclass

import torch

from extsum.common.errors import UserError
from extsum.networks.dense import Dense, Int8Dense

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


def cpu_has(*features: str) -> bool:
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(map(capabilities.get, features))


def has_bf16(device: torch.device) -> bool:
    """In hardware: emulated bf16 is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # ONEDNN_MAX_CPU_ISA can bar oneDNN from instructions that the processor has.
    return cpu_has("avx512_bf16", "amx_bf16") and torch.ops.mkldnn._is_mkldnn_bf16_supported()


@torch.no_grad()
def has_int8() -> bool:
    """Without VNNI, or barred from it, oneDNN's 8-bit sums overflow. So this tries one."""
    if not cpu_has("avx512_vnni", "avx_vnni"):
        return False
    adder = Dense(64, 64)
    adder.weight.fill_(1)
    adder.bias.zero_()
    sums = Int8Dense(adder)(torch.ones(32, 64))
    return bool((sums.round() == 64).all())


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    pass_tokens: int

    @property
    def dtype(self) -> torch.dtype:
        """Of activations. In int8 only the large products are 8-bit."""
        native = torch.bfloat16 if self.precision == "int8" and has_bf16(self.device) else None
        return native or _DTYPES.get(self.precision, torch.float32)


def choose(device: str, precision: str, pass_tokens: int | str = "auto") -> Hardware:
    if device == "auto":
        device = "cuda" if precision != "int8" and torch.cuda.is_available() else "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("the device is set to cuda, but torch finds no GPU")
    if precision == "int8" and not (device == "cpu" and has_int8()):
        raise UserError("int8 precision runs only on an x86 CPU with VNNI; use auto")
    chosen = torch.device("cpu")
    if device == "cuda":
        chosen = torch.device("cuda", torch.cuda.current_device())
    if precision == "auto":
        precision = "bf16" if has_bf16(chosen) else "fp32"
    if isinstance(pass_tokens, str):
        # A CPU is quickest while activations fit its cache; a GPU wants few, large launches.
        pass_tokens = 16_384 if device == "cuda" else 2048
    return Hardware(chosen, precision, pass_tokens)


def keep_freed_memory() -> None:
    """Stop glibc handing each freed tensor back to the kernel, only to fault it in again.

    This changes the whole process, so only our own programs call it.
    """
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(m_trim_threshold, -1)
        ctypes.CDLL(None).mallopt(m_mmap_threshold, 1 << 30)
