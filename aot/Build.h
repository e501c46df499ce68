//===- Build.h - Compiling a bundle -----------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_AOT_BUILD_H
#define TILEWRIGHT_AOT_BUILD_H

#include "aot/Scope.h"
#include "runtime/store/Bundle.h"

#include <functional>

namespace tilewright::aot {

struct Request {
  std::string name;
  std::vector<std::shared_ptr<rt::Module>> modules;
  /// The public ops to export; all of them if empty.
  std::vector<std::string> ops;
  std::vector<Target> targets;
  Choices choices;
  std::vector<std::string> tuningFiles;
};

using Warn = std::function<void(const std::string &)>;

/// A warning if `variant` has a dot and would use wgmma on the GPUs of its
/// architecture, had it been compiled for another.
std::optional<std::string> lostWgmma(const rt::Plan &plan,
                                     const rt::Variant &variant);

/// The same request gives the same bundle. `warn` hears of calls that it should
/// serve and cannot, and of a request that will take long.
rt::Bundle buildBundle(const Request &request, const Warn &warn);

} // namespace tilewright::aot

#endif
