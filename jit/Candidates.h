//===- Candidates.h - The configs that are worth timing ---------*- C++ -*-===//

#ifndef TILEWRIGHT_JIT_CANDIDATES_H
#define TILEWRIGHT_JIT_CANDIDATES_H

#include "runtime/Plan.h"
#include "runtime/Variant.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <functional>

namespace tilewright::jit {

/// A config with its defaults filled in, and the size of its largest tile.
struct Shaped {
  rt::Config config;
  int64_t elements;
};

/// Gives the largest of `tunables` that is not `fixed` its next smaller choice.
/// False if none has one.
bool stepDown(const rt::OpPlan &plan, const std::vector<int64_t> &fixed,
              std::vector<int64_t> &tunables);

/// Fills in a config's defaults. It gives nothing for one that does not fit.
using Shaper = std::function<std::optional<Shaped>(const rt::Config &)>;

/// Where a search starts: `initial`, which is `fixed` with its defaults filled
/// in, then other tile sizes, each with the geometry that the compiler picks.
std::vector<rt::Config> listGuesses(const rt::OpPlan &plan,
                                    const rt::Config &fixed,
                                    const Shaped &initial, const Shaper &shape);

/// Where it goes on: the configs that differ from `centre` by one step.
std::vector<rt::Config> listNeighbours(const rt::OpPlan &plan,
                                       const rt::Config &fixed,
                                       const rt::Config &centre,
                                       const Shaper &shape);

} // namespace tilewright::jit

#endif
