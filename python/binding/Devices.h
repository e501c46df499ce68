//===- Devices.h - The GPUs that calls have used ----------------*- C++ -*-===//
//
// `tilewright.check()` asks just these about failed checks, as asking any other
// would make a context on it.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PYTHON_BINDING_DEVICES_H
#define TILEWRIGHT_PYTHON_BINDING_DEVICES_H

#include <array>
#include <atomic>
#include <cstdint>

namespace tilewright::python {

/// By ordinal. XLA's threads write it too, without the GIL.
inline std::array<std::atomic<bool>, 256> usedDevices;

inline void noteDevice(int32_t device) {
  if (static_cast<size_t>(device) < usedDevices.size())
    usedDevices[device].store(true, std::memory_order_relaxed);
}

} // namespace tilewright::python

#endif
