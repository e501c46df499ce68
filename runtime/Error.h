//===- Error.h - The one exception of the runtime ---------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_ERROR_H
#define TILEWRIGHT_RUNTIME_ERROR_H

#include <cstdint>
#include <stdexcept>
#include <string>

namespace tilewright::rt {

enum class ErrorKind : uint8_t {
  /// The caller passed a wrong shape, dtype, device or option.
  Argument,
  /// An op's source is wrong. The message holds the compiler's diagnostics.
  Compile,
  /// A config needs more registers or shared memory than the GPU has.
  Resources,
  /// A `check` in a kernel failed.
  Data,
  /// The driver is missing, or one of its calls failed.
  Driver,
  OutOfMemory,
  /// A file is missing, unreadable, damaged or of a newer format.
  File,
  /// A bundle has no variant for this call.
  Unsupported,
  Internal,
  /// The caller stopped a call on the CPU.
  Interrupted,
};

/// Thrown inside the runtime and by code sources. The C API catches it.
class Error : public std::runtime_error {
public:
  Error(ErrorKind kind, const std::string &message)
      : std::runtime_error(message), errorKind(kind) {}
  ErrorKind kind() const { return errorKind; }

private:
  ErrorKind errorKind;
};

} // namespace tilewright::rt

#endif
