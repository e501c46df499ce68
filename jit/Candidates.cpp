//===- Candidates.cpp - The configs that are worth timing -----------------===//

#include "jit/Candidates.h"

#include "runtime/call/Settings.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

namespace tilewright::jit {

using Tunables = std::vector<int64_t>;

/// The most combinations of tunables, and the most configs, that are tried.
static constexpr size_t kMaxCombinations = 24, kMaxCandidates = 24;

/// The combinations that are one step along one list from `from`.
static std::vector<Tunables> neighbours(const rt::OpPlan &plan,
                                        const Tunables &fixed,
                                        const Tunables &from) {
  std::vector<Tunables> found;
  size_t index = 0;
  for (const rt::SizeSymbol &symbol : plan.sizes) {
    if (symbol.kind != rt::SizeSymbol::Kind::Tunable)
      continue;
    Tunables list = symbol.choices;
    llvm::sort(list);
    ptrdiff_t at = llvm::find(list, from[index]) - list.begin();
    for (ptrdiff_t next : {at - 1, at + 1})
      if ((index >= fixed.size() || !fixed[index]) && next >= 0 &&
          next < std::ssize(list))
        found.emplace_back(from)[index] = list[next];
    ++index;
  }
  return found;
}

bool stepDown(const rt::OpPlan &plan, const Tunables &fixed,
              Tunables &tunables) {
  Tunables from = tunables;
  int64_t largest = 0;
  for (const Tunables &near : neighbours(plan, fixed, from)) {
    auto [was, is] = std::ranges::mismatch(from, near);
    if (*is < *was && *was >= largest) {
      largest = *was;
      tunables = near;
    }
  }
  return largest > 0;
}

/// Large tiles almost always win, so the search is mostly over their shapes.
static std::vector<rt::Config> listDotCandidates(
    const rt::OpPlan &plan, const rt::Config &fixed, const Shaped &initial,
    llvm::function_ref<std::optional<Shaped>(const rt::Config &)> shape) {
  std::vector<rt::Config> configs = {initial.config};
  auto add = [&](const rt::Config &config) {
    std::optional<Shaped> shaped =
        rt::honours(config, fixed) ? shape(config) : std::nullopt;
    if (shaped && configs.size() < kMaxCandidates &&
        !llvm::is_contained(configs, shaped->config))
      configs.push_back(shaped->config);
  };
  const auto &[tunables, warps, cluster, stages] = initial.config;
  add({tunables, warps, cluster == 1 ? 2 : 1, stages});
  add({tunables, warps, cluster,
       stages > 4 ? stages / 2 : std::max(stages - 1, 1)});
  add({tunables, warps == 8 ? 4 : 2 * warps, cluster, stages});
  for (const Tunables &near : neighbours(plan, fixed.tunables, tunables)) {
    add({near, fixed.warps, fixed.cluster, fixed.stages});
    for (const Tunables &far : neighbours(plan, fixed.tunables, near))
      if (llvm::count_if(llvm::seq(far.size()),
                         [&](size_t i) { return far[i] != tunables[i]; }) == 2)
        add({far, fixed.warps, fixed.cluster, fixed.stages});
  }
  return configs;
}

std::vector<rt::Config> listCandidates(
    const rt::OpPlan &plan, const rt::Config &fixed, const Shaped &initial,
    llvm::function_ref<std::optional<Shaped>(const rt::Config &)> shape) {
  if (plan.multiplies)
    return listDotCandidates(plan, fixed, initial, shape);
  std::vector<rt::Config> configs = {initial.config};
  // A thread with very few elements has too little in flight; one with very
  // many leaves room for too few others.
  auto add = [&](const std::optional<Shaped> &shaped) {
    if (!shaped || llvm::is_contained(configs, shaped->config))
      return;
    int64_t each = shaped->elements / (int64_t(32) * shaped->config.warps *
                                       shaped->config.cluster);
    if (each >= std::min<int64_t>(4, initial.elements / 128) && each <= 128)
      configs.push_back(shaped->config);
  };
  // A larger tile that needs a cluster only adds waiting.
  auto isNear = [&](const Shaped &shaped) {
    return shaped.elements <= 8 * initial.elements &&
           8 * shaped.elements >= initial.elements &&
           shaped.config.cluster <= initial.config.cluster &&
           (initial.config.cluster == 1 || shaped.elements <= initial.elements);
  };
  auto around = [](int value, bool isFixed) {
    return isFixed ? std::vector{value}
                   : std::vector{value, value * 2, std::max(value / 2, 1)};
  };

  // Outward from the default, so that the limits cut off the farthest.
  std::vector<Tunables> queue = {initial.config.tunables};
  for (size_t next = 0; next < std::min(queue.size(), kMaxCombinations) &&
                        configs.size() < kMaxCandidates;
       ++next) {
    Tunables tunables = queue[next];
    std::optional<Shaped> centre =
        shape({tunables, fixed.warps, fixed.cluster});
    if (!centre || !isNear(*centre))
      continue;
    bool oneBlock = centre->config.cluster == 1 && centre->elements < 16384;
    for (int cluster :
         around(centre->config.cluster, fixed.cluster || oneBlock))
      for (int warps : around(centre->config.warps, fixed.warps))
        add(shape({tunables, warps, cluster}));
    // A kernel that only moves data may do best with one vector a thread.
    if (next == 0 && oneBlock && !fixed.warps && centre->config.warps <= 8)
      add(shape({tunables, 4 * centre->config.warps, 1}));
    // With few programs, spreading each over idle multiprocessors may pay.
    if (next == 0 && oneBlock && !fixed.cluster && centre->elements >= 8192)
      for (int cluster : {2, 4})
        add(shape({tunables,
                   fixed.warps ? fixed.warps
                               : std::max(centre->config.warps / cluster, 1),
                   cluster}));
    for (const Tunables &neighbour : neighbours(plan, fixed.tunables, tunables))
      if (!llvm::is_contained(queue, neighbour))
        queue.push_back(neighbour);
  }
  return configs;
}

} // namespace tilewright::jit
