"""Times image_to_tensor against OpenCV's blobFromImage, on one thread, turn by turn.

Usage: against_opencv.py MODULE
"""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

CASES = [(1920, 1080, 640), (3840, 2160, 640), (640, 480, 640), (500, 375, 224)]


def median_ms(calls: list[Callable[[], object]], rounds: int = 200) -> list[float]:
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, spent in zip(calls, times, strict=True):
            start = time.thread_time()
            call()
            spent.append(1000 * (time.thread_time() - start))
    return [statistics.median(spent) for spent in times]


def compare(module: ctypes.CDLL, width: int, height: int, side: int) -> None:
    frame = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)  # noise is the worst case
    tensor = np.empty((1, 3, side, side), np.float32)
    pixels, elements = ctypes.c_void_p(frame.ctypes.data), ctypes.c_void_p(tensor.ctypes.data)

    def ours() -> None:
        module.frame_to_tensor(pixels, width, height, elements, side)

    def theirs() -> NDArray[np.float32]:
        return np.asarray(cv2.dnn.blobFromImage(frame, 1 / 255, (side, side), swapRB=True))

    our_ms, their_ms = median_ms([ours, theirs])
    levels = 255 * np.abs(tensor - theirs()).max()
    print(
        f"{width}x{height} to {side}x{side}: ortkit {our_ms:.2f} ms, OpenCV {their_ms:.2f} ms, "
        f"{their_ms / our_ms:.2f}x, at most {levels:.2f} grey levels apart"
    )
    if levels > 1:
        sys.exit("the results differ by more than one grey level")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    # After freeing a large block, glibc keeps smaller ones mapped. That spares OpenCV its page faults.
    np.empty(30 << 20, np.uint8)
    print(f"OpenCV {cv2.__version__}")
    for case in CASES:
        compare(ctypes.CDLL(sys.argv[1]), *case)
