//===- Bundle.h - Ops compiled ahead of time --------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_STORE_BUNDLE_H
#define TILEWRIGHT_RUNTIME_STORE_BUNDLE_H

#include "runtime/Module.h"

namespace tilewright::rt {

struct Bundle {
  struct Entry {
    /// Its config is complete. Once read from a file, its target has the least
    /// limits that the code keeps.
    Variant variant;
    KernelCode code;
    /// It is there for a tuning winner, not as a default.
    bool tuned = false;
  };

  std::string name;
  Plan plan;
  /// Of those that serve a call on one architecture, the first is the best.
  std::vector<Entry> entries;
  std::vector<Winner> winners;
};

/// The contents of a bundle's folder, by relative path.
using BundleFiles = std::map<std::string, std::string>;

BundleFiles bundleFiles(const Bundle &bundle);

/// The same files as the bytes of one .twb file.
std::string packBundle(const BundleFiles &files);

/// Whether `path` is for `loadBundle` to read, and not an op file. That holds
/// of any JSON, since `loadBundle` can say what else it is.
bool isBundle(const std::string &path);

/// From a bundle's folder, its manifest or its .twb file.
std::shared_ptr<Module> loadBundle(const std::string &path);

/// From the bytes of a .twb file, which errors call `name`.
std::shared_ptr<Module> unpackBundle(std::string_view bytes,
                                     std::string_view name);

} // namespace tilewright::rt

#endif
