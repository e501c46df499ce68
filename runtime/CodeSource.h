//===- CodeSource.h - Where the runtime gets its kernels --------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CODESOURCE_H
#define TILEWRIGHT_RUNTIME_CODESOURCE_H

#include "runtime/Error.h"
#include "runtime/Plan.h"
#include "runtime/Variant.h"

#include <atomic>

namespace tilewright::rt {

/// One argument of a kernel that runs on the CPU, already checked.
struct HostArg {
  struct Level {
    int64_t size = 1;
    int64_t stride = 0;
  };
  bool present = true;
  void *data = nullptr;
  /// For each axis of a view, its levels, outermost first.
  std::vector<std::vector<Level>> axes;
  /// A scalar's value, in the field that suits the parameter's type.
  int64_t integer = 0;
  double real = 0;
};

/// One launch of a kernel on the CPU.
struct HostLaunch {
  /// The facts that the same call would have on a GPU, and the config asked
  /// for, which may leave everything at its default. It has no target.
  Variant variant;
  /// The value of each size symbol; a tunable's entry is ignored.
  std::vector<int64_t> sizes;
  std::vector<HostArg> args;
  /// Another thread may set it, and the launch then returns unfinished.
  const std::atomic<bool> *stop = nullptr;
};

/// The compiler, or a compiled bundle. Any thread may call any method, and
/// each reports failure by throwing `Error`.
class CodeSource {
public:
  virtual ~CodeSource() = default;

  virtual const Plan &plan() const = 0;

  /// A hex digest of everything that the code depends on: the source, the
  /// files it imports, and the compiler's build and options.
  virtual const std::string &fingerprint() const = 0;

  /// False if `code` only looks code up, so that it is not worth caching.
  virtual bool compiles() const { return true; }

  /// The variants that can launch in place of `wanted`, best first and at least
  /// one. The runtime takes the first that the GPU has room for. A bundle picks
  /// those of its own whose facts are implied. A compiler serves any variant,
  /// and offers ever smaller clusters unless the caller chose one.
  virtual std::vector<Variant> select(const Variant &wanted) const {
    std::vector<Variant> variants = {wanted};
    for (int most = wanted.target.maxCluster / 2;
         most && !wanted.config.cluster; most /= 2)
      variants.emplace_back(wanted).target.maxCluster = most;
    return variants;
  }

  /// Complete configs to time first, starting with the default. What
  /// `variant.config` fixes stays fixed.
  virtual std::vector<Config> candidates(const Variant &variant) const = 0;
  /// Complete configs near `centre`, for a search that has found it fast.
  virtual std::vector<Config> neighbours(const Variant & /*variant*/,
                                         const Config & /*centre*/) const {
    return {};
  }

  /// For a call with so few programs that each has `smsEach` SMs to itself: the
  /// config to take if that changes the default.
  virtual std::optional<Config> configForFew(const Variant & /*variant*/,
                                             int /*smsEach*/) const {
    return std::nullopt;
  }

  /// Throws `ErrorKind::Resources` if the config does not fit the GPU.
  virtual KernelCode code(const Variant &variant) const = 0;

  /// Runs the kernel's whole grid on the CPU. A failed check throws
  /// `ErrorKind::Data`.
  virtual void runOnHost(const HostLaunch &launch) const = 0;
};

} // namespace tilewright::rt

#endif
