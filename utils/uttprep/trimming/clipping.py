"""Detection of clipping, as distinct from a high level."""

import numpy as np

from uttprep.audio.samples import Samples

# A plateau is three consecutive samples at the peak, or two at full scale.
_FULL_SCALE_LEVEL = 32767 / 32768
_MIN_PLATEAU_COUNT = 3
_MIN_PLATEAU_RATIO = 0.0002
# Below this level, quantization causes plateaus.
_MIN_LEVEL = 0.1


class ClippingMeter:
    """Counts plateaus at the maximum and the minimum, which need not be full scale."""

    def __init__(self, lossy: bool = False) -> None:
        self._lossy = lossy
        self._frame_count = self._plateau_count = 0
        self._exceeds_full_scale = False

    @property
    def is_clipped(self) -> bool:
        threshold = max(_MIN_PLATEAU_COUNT, _MIN_PLATEAU_RATIO * self._frame_count)
        return self._exceeds_full_scale or self._plateau_count >= threshold

    def measure_block(self, block: Samples) -> None:
        """Measure int16 or float frames."""
        self._frame_count += len(block)
        full_scale = 1 if block.dtype.kind == "f" else 32768
        samples = block.ravel()
        for find_peak in np.ndarray.argmax, np.ndarray.argmin:
            index = find_peak(samples)
            peak, rest = samples.item(index), samples[index + 1 :]
            level = abs(peak) / full_scale
            if level > 1 and self._lossy:
                # A codec turns plateaus into ripple, and makes isolated peaks overshoot.
                self._plateau_count += int(np.count_nonzero(samples * np.sign(peak) > 1))
            elif level > 1:
                self._exceeds_full_scale = True
            # Most audio reaches its peak only once, which is far cheaper to test.
            elif level >= _MIN_LEVEL and len(rest) and rest.item(find_peak(rest)) == peak:
                at_peak = block == peak
                plateaus = at_peak[:-1] & at_peak[1:]
                if level < _FULL_SCALE_LEVEL:
                    plateaus = plateaus[:-1] & plateaus[1:]
                self._plateau_count += int(np.count_nonzero(plateaus))
