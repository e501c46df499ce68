//===- Shadow.h - Stand-ins for what a kernel writes ------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_TUNE_SHADOW_H
#define TILEWRIGHT_RUNTIME_TUNE_SHADOW_H

#include "runtime/call/Frame.h"
#include "runtime/cuda/Resources.h"

#include <functional>

namespace tilewright::rt {

class Shadow {
public:
  enum class Of : uint8_t { Written, Pending };

  /// Part or all of one stand-in's memory, on the host.
  struct Sample {
    const Param *param;
    DType type;
    std::vector<char> bytes;
    /// Where the view was before it got its stand-in.
    const void *origin = nullptr;
  };

  /// Points those views of `frame` at new device memory, with the same strides
  /// and alignment. An input that such a view reuses moves with it.
  Shadow(Frame &frame, Of which);

  /// Gives each stand-in that is also read the caller's values, and zeroes the
  /// rest, so that a kernel that writes nothing does not look right.
  void reset(CUstream stream) const;

  /// Whether one run changes what the next one reads.
  bool feedsBack() const;

  /// Waits for the stream. Small stand-ins are read whole, and large ones in
  /// evenly spread windows that include both ends.
  std::vector<Sample> sample(CUstream stream) const;

  /// Where what `found` writes differs from what `expected` does, by more than
  /// rounding. Each queues its work on `stream`, and may be run many times.
  std::optional<std::string> compare(CUstream stream,
                                     const std::function<void()> &expected,
                                     const std::function<void()> &found) const;
  /// Whether `sample` reads every element.
  bool isSmall() const;

private:
  struct Buffer {
    const Param *param;
    DType type;
    DeviceMemory memory;
    CUdeviceptr begin;
    /// Zero if the kernel does not read it.
    CUdeviceptr original;
    size_t bytes;
    const void *origin;
  };

  size_t largest() const;
  /// Waits for the stream, and reads one of `count` shares of each stand-in.
  std::vector<Sample> part(size_t index, size_t count, CUstream stream) const;
  std::vector<Buffer> buffers;
};

/// Where `found` differs from `expected` by more than rounding; else nothing.
std::optional<std::string>
findDisagreement(std::span<const Shadow::Sample> expected,
                 std::span<const Shadow::Sample> found);

} // namespace tilewright::rt

#endif
