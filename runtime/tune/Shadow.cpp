//===- Shadow.cpp - Stand-ins for what a kernel writes --------------------===//

#include "runtime/tune/Shadow.h"

#include "runtime/call/Bind.h"
#include "runtime/tune/Compare.h"

#include <algorithm>

namespace tilewright::rt {

namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kWindows = 32;
constexpr size_t kWindowBytes = 128 << 10;
/// Each part costs a run of the kernel, and its size in host memory.
constexpr size_t kPartBytes = 16 << 20;
constexpr size_t kMostParts = 32;

} // namespace

Shadow::Shadow(Frame &frame, Of which) {
  for (size_t i = 0; i < frame.op.params.size(); ++i) {
    const Param &param = frame.op.params[i];
    View &view = frame.views[i];
    bool pending = view.state == View::State::Pending;
    if (!pending && (which == Of::Pending || !view.present() ||
                     param.role == Param::Role::In))
      continue;
    bool reused = !pending && isReused(frame, i);
    view.state = View::State::Present;
    View::Span span = view.span();
    if (span.bytes() == 0)
      continue;

    DeviceMemory memory = allocateOnDevice(span.bytes() + kAlignment);
    char *begin = memory.get() + span.begin % kAlignment;
    const void *origin = pending ? nullptr : view.data;
    view.data = begin + (reinterpret_cast<uintptr_t>(view.data) - span.begin);
    if (reused)
      frame.views[param.reuses].data = view.data;
    bool read = reused || param.role == Param::Role::InOut;
    buffers.push_back({&param, view.type, std::move(memory),
                       devicePointer(begin), read ? span.begin : 0,
                       span.bytes(), origin});
  }
}

void Shadow::reset(CUstream stream) const {
  for (const Buffer &buffer : buffers)
    checkCuda(buffer.original
                  ? driver().copyOnDevice(buffer.begin, buffer.original,
                                          buffer.bytes, stream)
                  : driver().memset(buffer.begin, 0, buffer.bytes, stream),
              "copy an argument for tuning");
}

bool Shadow::feedsBack() const {
  return std::ranges::any_of(
      buffers, [](const Buffer &buffer) { return buffer.original != 0; });
}

std::vector<Shadow::Sample> Shadow::sample(CUstream stream) const {
  std::vector<Sample> samples;
  samples.reserve(buffers.size());
  for (const Buffer &buffer : buffers) {
    bool whole = buffer.bytes <= kWindows * kWindowBytes;
    size_t windows = whole ? 1 : kWindows;
    size_t bytes = whole ? buffer.bytes : kWindowBytes;
    size_t width = byteSize(buffer.type);
    samples.push_back({buffer.param, buffer.type,
                       std::vector<char>(windows * bytes), buffer.origin});
    for (size_t i = 0; i < windows; ++i) {
      size_t offset =
          (buffer.bytes - bytes) / width * i / (kWindows - 1) * width;
      checkCuda(driver().copyToHost(&samples.back().bytes[i * bytes],
                                    buffer.begin + offset, bytes, stream),
                "read a candidate's result");
    }
  }
  synchronize(stream);
  return samples;
}

size_t Shadow::largest() const {
  size_t bytes = 0;
  for (const Buffer &buffer : buffers)
    bytes = std::max(bytes, buffer.bytes);
  return bytes;
}

bool Shadow::isSmall() const { return largest() <= kWindows * kWindowBytes; }

std::optional<std::string>
Shadow::compare(CUstream stream, const std::function<void()> &expected,
                const std::function<void()> &found) const {
  size_t count = std::min(largest() / kPartBytes + 1, kMostParts);
  for (size_t index = 0; index < count; ++index) {
    auto partOf = [&](const std::function<void()> &write) {
      reset(stream);
      write();
      return part(index, count, stream);
    };
    if (auto difference = findDisagreement(partOf(expected), partOf(found)))
      return difference;
  }
  return std::nullopt;
}

std::vector<Shadow::Sample> Shadow::part(size_t index, size_t count,
                                         CUstream stream) const {
  std::vector<Sample> samples;
  samples.reserve(buffers.size());
  for (const Buffer &buffer : buffers) {
    size_t width = byteSize(buffer.type);
    auto start = [&](size_t number) {
      return buffer.bytes / width * number / count * width;
    };
    size_t bytes = start(index + 1) - start(index);
    samples.push_back({buffer.param, buffer.type, std::vector<char>(bytes)});
    if (bytes)
      checkCuda(driver().copyToHost(samples.back().bytes.data(),
                                    buffer.begin + start(index), bytes, stream),
                "read a candidate's result");
  }
  synchronize(stream);
  return samples;
}

std::optional<std::string>
findDisagreement(std::span<const Shadow::Sample> expected,
                 std::span<const Shadow::Sample> found) {
  for (size_t i = 0; i < expected.size(); ++i)
    if (auto mismatch =
            findMismatch(expected[i].type, expected[i].bytes, found[i].bytes))
      return cat("it gives ", mismatch->found, " in '", expected[i].param->name,
                 "' where the default config gives ", mismatch->expected);
  return std::nullopt;
}

} // namespace tilewright::rt
