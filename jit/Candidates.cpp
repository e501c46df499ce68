//===- Candidates.cpp - The configs that are worth timing -----------------===//

#include "jit/Candidates.h"

#include "runtime/call/Settings.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

namespace tilewright::jit {

using Tunables = std::vector<int64_t>;

/// The most combinations of tunables that are looked at, and the most guesses.
static constexpr size_t kMostCombinations = 24, kMostGuesses = 16;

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

namespace {
/// Collects the configs that fit and are not far from a first one.
class Collector {
public:
  Collector(const rt::OpPlan &plan, const rt::Config &fixed,
            const Shaped &first, const Shaper &shape)
      : plan(plan), fixed(fixed), first(first), shape(shape),
        configs{first.config} {}

  /// With the geometry that the compiler picks. False if that is too far out to
  /// go on from.
  bool addTiles(const Tunables &tunables) {
    std::optional<Shaped> shaped =
        shape({tunables, fixed.warps, fixed.cluster, fixed.stages});
    // A larger tile that needs a cluster only adds waiting.
    bool isNear =
        shaped &&
        (plan.multiplies ||
         (shaped->elements <= 8 * first.elements &&
          8 * shaped->elements >= first.elements &&
          shaped->config.cluster <= first.config.cluster &&
          (first.config.cluster == 1 || shaped->elements <= first.elements)));
    if (isNear)
      keep(*shaped);
    return isNear || plan.multiplies;
  }

  void add(const rt::Config &config) {
    if (std::optional<Shaped> shaped =
            config.warps <= 32 && rt::honours(config, fixed) ? shape(config)
                                                             : std::nullopt)
      keep(*shaped);
  }

  /// The first config's tiles, with other warps, clusters and stages.
  void addGeometries() {
    const auto &[tunables, warps, cluster, stages] = first.config;
    if (plan.multiplies) {
      add({tunables, warps, cluster == 1 ? 2 : 1, stages});
      add({tunables, warps, cluster,
           stages > 4 ? stages / 2 : std::max(stages - 1, 1)});
      add({tunables, warps == 8 ? 4 : 2 * warps, cluster, stages});
      return;
    }
    int fewer = std::max(warps / 2, 1);
    add({tunables, 2 * warps, cluster});
    add({tunables, fewer, cluster});
    // A kernel that only moves data may do best with one vector a thread.
    if (cluster == 1)
      add({tunables, 4 * warps, 1});
    // With few programs, spreading each over idle multiprocessors may pay.
    if (cluster > 1 || first.elements >= 8192) {
      add({tunables, warps, 2 * cluster});
      add({tunables, fewer, 2 * cluster});
    }
    if (cluster == 1 && first.elements >= 8192)
      add({tunables, std::max(warps / 4, 1), 4});
    if (cluster > 1) {
      add({tunables, warps, cluster / 2});
      add({tunables, 2 * warps, cluster / 2});
    }
  }

  const std::vector<rt::Config> &found() const { return configs; }

private:
  /// A thread with very few elements has too little in flight; one with very
  /// many leaves room for too few others.
  void keep(const Shaped &shaped) {
    int64_t each = shaped.elements /
                   (int64_t(32) * shaped.config.warps * shaped.config.cluster);
    if (!llvm::is_contained(configs, shaped.config) &&
        (plan.multiplies ||
         (each >= std::min<int64_t>(4, first.elements / 128) && each <= 128)))
      configs.push_back(shaped.config);
  }

  const rt::OpPlan &plan;
  const rt::Config &fixed;
  const Shaped &first;
  const Shaper &shape;
  std::vector<rt::Config> configs;
};
} // namespace

std::vector<rt::Config> listGuesses(const rt::OpPlan &plan,
                                    const rt::Config &fixed,
                                    const Shaped &initial,
                                    const Shaper &shape) {
  Collector guesses(plan, fixed, initial, shape);
  guesses.addGeometries();
  // Outward from the default, so that the limits cut off the farthest.
  const Tunables &centre = initial.config.tunables;
  std::vector<Tunables> queue = {centre};
  for (size_t next = 0; next < std::min(queue.size(), kMostCombinations) &&
                        guesses.found().size() < kMostGuesses;
       ++next) {
    Tunables tunables = queue[next];
    if (next > 0 && !guesses.addTiles(tunables))
      continue;
    // A dot's large tiles almost always win, so only their shapes are in doubt.
    if (plan.multiplies && next > 0 &&
        !llvm::is_contained(neighbours(plan, fixed.tunables, centre), tunables))
      continue;
    for (const Tunables &near : neighbours(plan, fixed.tunables, tunables))
      if (!llvm::is_contained(queue, near))
        queue.push_back(near);
  }
  return guesses.found();
}

std::vector<rt::Config> listNeighbours(const rt::OpPlan &plan,
                                       const rt::Config &fixed,
                                       const rt::Config &centre,
                                       const Shaper &shape) {
  std::optional<Shaped> shaped = shape(centre);
  if (!shaped)
    return {};
  Collector near(plan, fixed, *shaped, shape);
  near.addGeometries();
  for (const Tunables &tunables :
       neighbours(plan, fixed.tunables, centre.tunables))
    if (near.addTiles(tunables) && !plan.multiplies)
      near.add({tunables, centre.warps, centre.cluster});
  return near.found();
}

} // namespace tilewright::jit
