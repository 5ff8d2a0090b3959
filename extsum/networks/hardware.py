"""Where and in what precision the model runs."""

import ctypes
import os
import platform
import warnings
from dataclasses import dataclass

import torch

from extsum.common.errors import UserError
from extsum.common.gpus import visible_gpus

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
# Values of ONEDNN_MAX_CPU_ISA that bar torch from bf16 instructions which the processor has.
_BELOW_BF16 = ("SSE41", "AVX", "AVX2", "AVX2_VNNI", "AVX512_CORE", "AVX512_CORE_VNNI")


def has_bf16(device: torch.device) -> bool:
    """In hardware: emulated bf16 is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    barred = os.getenv("ONEDNN_MAX_CPU_ISA", "").upper() in _BELOW_BF16
    present = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return present and not barred and torch.backends.mkldnn.is_available()


def gpu_fault() -> str | None:
    """Why torch cannot use a GPU, if it cannot."""
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    if torch.cuda.is_available():
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.cuda.init()  # unlike is_available, it gives the driver's reason
    except RuntimeError as error:
        reason = str(error).split(". ")[0]
        return (
            f"torch, built for CUDA {torch.version.cuda}, cannot use a GPU ({reason}). CUDA 13 "
            "needs driver 580 or newer: update the driver, or install a torch built for yours"
        )
    return "torch finds no GPU"


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    pass_tokens: int

    @property
    def dtype(self) -> torch.dtype:
        """Of activations."""
        return _DTYPES[self.precision]


def choose(device: str, precision: str, pass_tokens: int | str = "auto") -> Hardware:
    if device == "auto":
        # A GPU that torch cannot use stops the run, which would otherwise crawl on the CPU.
        device = "cuda" if torch.cuda.is_available() or visible_gpus() else "cpu"
    if device == "cuda" and (fault := gpu_fault()):
        raise UserError(f"{fault}. To do without a GPU, set the device (runtime.device) to cpu.")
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
