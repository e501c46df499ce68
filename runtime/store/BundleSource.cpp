//===- BundleSource.cpp - A bundle as a source of code --------------------===//

#include "runtime/store/BundleSource.h"

#include "runtime/call/Settings.h"

#include <algorithm>
#include <functional>
#include <set>

namespace tilewright::rt {

namespace {

constexpr size_t kMostListed = 8;

bool implies(const SizeFacts &known, const SizeFacts &needed) {
  return known.min >= needed.min && known.max <= needed.max &&
         known.divisor % needed.divisor == 0;
}

bool implies(const AxisFacts &known, const AxisFacts &needed) {
  if (known.levels > needed.levels || (needed.unit && !known.unit))
    return false;
  // A unit axis's divisor says nothing of its unit stride, nor of its size if
  // it has one level.
  bool silent =
      known.unit && (!needed.unit || (known.levels == 1 && needed.levels > 1));
  return (silent ? 1 : known.divisor) % needed.divisor == 0;
}

bool implies(const ArgFacts &known, const ArgFacts &needed) {
  if (known.present != needed.present || known.storedAs != needed.storedAs)
    return false;
  return !known.present ||
         (known.alignment % needed.alignment == 0 &&
          (needed.reused || !known.reused) &&
          (known.mappable || !needed.mappable) &&
          std::ranges::equal(known.axes, needed.axes,
                             [](auto &a, auto &b) { return implies(a, b); }));
}

std::string describe(const SizeSymbol &symbol, const SizeFacts &size) {
  if (size.min == size.max)
    return cat(symbol.name, "=", size.min);
  return cat(symbol.name, " in [", size.min, ", ", size.max, "]",
             size.divisor > 1 ? cat(" and a multiple of ", size.divisor) : "");
}

std::string describe(const Param &param, const ArgFacts &arg) {
  std::string name = cat("'", param.name, "' ");
  if (!param.isView)
    return name +
           (arg.storedAs ? cat("on the GPU as ", *arg.storedAs) : "by value");
  if (!arg.present)
    return name + "left out";
  std::vector<int> levels;
  levels.reserve(arg.axes.size());
  for (const AxisFacts &axis : arg.axes)
    levels.push_back(axis.levels);
  return cat(name, "given with [", join(levels), "] levels of strides",
             arg.alignment >= kVectorBytes ? ", aligned" : "");
}

/// One thing that a variant assumes, and how to put it into words.
struct Assumption {
  std::function<bool(const Variant &)> holdsFor;
  std::function<std::string(const Variant &)> describe;
};

/// What an entry must share with `wanted`, in the order worth reporting.
std::vector<Assumption> assumptions(const OpPlan &op, const Variant &wanted) {
  const Facts &known = wanted.facts;
  std::vector<Assumption> all;
  all.push_back(
      {[&](const Variant &v) {
         return standsIn(*v.target.arch, *wanted.target.arch);
       },
       [](const Variant &v) { return std::string(v.target.arch->name); }});
  for (size_t i = 0; i < op.types.size(); ++i)
    all.push_back({[&, i](const Variant &v) {
                     return v.facts.types[i] == known.types[i];
                   },
                   [&, i](const Variant &v) {
                     return cat(op.types[i].name, "=", v.facts.types[i]);
                   }});
  for (size_t i = 0; i < op.sizes.size(); ++i)
    all.push_back({[&, i](const Variant &v) {
                     return implies(known.sizes[i], v.facts.sizes[i]);
                   },
                   [&, i](const Variant &v) {
                     return describe(op.sizes[i], v.facts.sizes[i]);
                   }});
  for (size_t i = 0; i < op.params.size(); ++i)
    all.push_back({[&, i](const Variant &v) {
                     return implies(known.args[i], v.facts.args[i]);
                   },
                   [&, i](const Variant &v) {
                     return describe(op.params[i], v.facts.args[i]);
                   }});
  all.push_back({[&](const Variant &v) {
                   return v.facts.foldedGrid || !known.foldedGrid;
                 },
                 [](const Variant &v) {
                   return v.facts.foldedGrid ? "a huge grid" : "a small grid";
                 }});
  all.push_back(
      {[&](const Variant &v) { return honours(v.config, wanted.config); },
       [&](const Variant &v) { return configText(op, v.config); }});
  all.push_back({[&](const Variant &v) {
                   return v.target.sharedBytes <= wanted.target.sharedBytes;
                 },
                 [](const Variant &v) {
                   return cat(v.target.arch->name, " with ",
                              (v.target.sharedBytes + 1023) / 1024,
                              " KiB of shared memory");
                 }});
  return all;
}

} // namespace

bool standsIn(const Architecture &code, const Architecture &wanted) {
  return &code <= &wanted && code.runsOn(wanted.capability);
}

std::vector<const Bundle::Entry *>
BundleSource::serving(const Variant &wanted) const {
  std::vector<const Bundle::Entry *> left;
  for (const Bundle::Entry &entry : entries)
    if (entry.variant.op == wanted.op)
      left.push_back(&entry);

  const OpPlan &op = ops.ops[wanted.op];
  for (const Assumption &assumption : assumptions(op, wanted)) {
    auto fails = [&](const Bundle::Entry *entry) {
      return !assumption.holdsFor(entry->variant);
    };
    if (!std::ranges::all_of(left, fails)) {
      std::erase_if(left, fails);
      continue;
    }
    std::set<std::string> offered;
    for (const Bundle::Entry *entry : left)
      offered.insert(assumption.describe(entry->variant));
    // Sizes come in many ranges, and the last entry is the most general.
    if (offered.size() > kMostListed)
      offered = {cat(offered.size(), " others, such as ",
                     assumption.describe(left.back()->variant))};
    fail(ErrorKind::Unsupported, "the bundle has no variant of ", op.name,
         " for ", assumption.describe(wanted), "; it has ",
         offered.empty() ? "none at all" : join(offered, " or "));
  }

  const Config &config = wanted.config;
  bool complete =
      config.warps && config.cluster && !std::ranges::count(config.tunables, 0);
  // Only a complete config, such as a winner, prefers an entry made for one.
  std::ranges::sort(left, std::less(), [&](const Bundle::Entry *entry) {
    const Architecture *arch = entry->variant.target.arch;
    bool slow = wanted.target.has(kSlowClusterTma) && !arch->hasBlockTma() &&
                !entry->code.tensorMaps.empty();
    return std::tuple(entry->tuned && !complete, slow,
                      wanted.target.arch - arch, entry);
  });
  return left;
}

std::vector<Variant> BundleSource::select(const Variant &wanted) const {
  std::vector<Variant> variants;
  for (const Bundle::Entry *entry : serving(wanted))
    variants.push_back(entry->variant);
  return variants;
}

std::vector<Config> BundleSource::candidates(const Variant &variant) const {
  std::vector<Config> configs;
  for (const Bundle::Entry *entry : serving(variant))
    if ((configs.empty() || entry->tuned) &&
        !std::ranges::count(configs, entry->variant.config))
      configs.push_back(entry->variant.config);
  return configs;
}

KernelCode BundleSource::code(const Variant &variant) const {
  auto found = std::ranges::find(entries, variant, &Bundle::Entry::variant);
  if (found == entries.end())
    fail(ErrorKind::Internal, "the bundle did not select this variant");
  return found->code;
}

void BundleSource::runOnHost(const HostLaunch &launch) const {
  fail(ErrorKind::Unsupported,
       "a bundle holds only GPU code, but the tensors of ",
       ops.ops[launch.variant.op].name, " are on the CPU");
}

} // namespace tilewright::rt
