//===- Module.h - A source of code, and what is known of it -----*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_MODULE_H
#define TILEWRIGHT_RUNTIME_MODULE_H

#include "runtime/CodeSource.h"
#include "runtime/call/Classify.h"
#include "runtime/tune/Winners.h"

#include <memory>

namespace tilewright::rt {

class Context;
class Kernel;

class Module {
public:
  /// `path` is the file that it came from, whose name picks the default op.
  Module(std::shared_ptr<const CodeSource> source, std::string_view path);

  const CodeSource &source() const { return *codeSource; }
  const Plan &plan() const { return ops; }
  const KeyLayout &keyLayout(int op) const { return layouts[op]; }
  /// Whether the op, or one that it launches, has scratch or an alternative.
  bool needsRehearsal(int op) const { return scratch[op]; }
  /// Whether an alternative of this kernel has been found not to fit a GPU.
  std::atomic<bool> &alternativeFailed(int op) { return failed[op]; }
  Winners &winners() { return best; }

  const std::vector<int> &publicOps() const { return visible; }
  /// The index of a public op; of the default one if `name` is empty.
  int findOp(std::string_view name) const;

  /// The source's code for a variant that it selected, through the disk cache.
  KernelCode code(const Variant &selected) const;

  /// A new kernel that serves `wanted`. `context` must be current.
  std::unique_ptr<Kernel> load(Context &context, const Variant &wanted) const;

  /// The same, but the one that the context keeps. That becomes `loaded`, if
  /// there is none yet and `loaded` is not null.
  const Kernel &kernel(Context &context, const Variant &wanted,
                       std::unique_ptr<Kernel> loaded) const;

private:
  std::string keyOf(const Variant &selected) const;
  /// What `load` gives for the first variant that serves `wanted` and fits.
  template <typename Load>
  decltype(auto) firstThatFits(const Variant &wanted, const Load &load) const;

  std::shared_ptr<const CodeSource> codeSource;
  const Plan &ops;
  std::string stem;
  std::vector<KeyLayout> layouts;
  std::vector<bool> scratch;
  std::vector<int> visible;
  Winners best;
  std::vector<std::atomic<bool>> failed;
};

/// "ops/rope.mlir" gives "rope".
std::string_view fileStem(std::string_view path);

} // namespace tilewright::rt

#endif
