//===- BundleSource.h - A bundle as a source of code ------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_STORE_BUNDLESOURCE_H
#define TILEWRIGHT_RUNTIME_STORE_BUNDLESOURCE_H

#include "runtime/store/Bundle.h"

namespace tilewright::rt {

class BundleSource : public CodeSource {
public:
  BundleSource(Plan plan, std::vector<Bundle::Entry> entries,
               std::string checksum)
      : ops(std::move(plan)), entries(std::move(entries)),
        checksum(std::move(checksum)) {}

  const Plan &plan() const override { return ops; }
  const std::string &fingerprint() const override { return checksum; }
  bool compiles() const override { return false; }
  std::vector<Variant> select(const Variant &wanted) const override;
  std::vector<Config> candidates(const Variant &variant) const override;
  KernelCode code(const Variant &variant) const override;
  void runOnHost(const HostLaunch &launch) const override;

private:
  /// The entries that serve `wanted`, best first. Throws if there is none.
  std::vector<const Bundle::Entry *> serving(const Variant &wanted) const;

  Plan ops;
  std::vector<Bundle::Entry> entries;
  std::string checksum;
};

/// Whether `code` is `wanted`, or an older architecture that runs where it
/// does.
bool standsIn(const Architecture &code, const Architecture &wanted);

} // namespace tilewright::rt

#endif
