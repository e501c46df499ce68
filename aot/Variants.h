//===- Variants.h - Facts for calls that have not been made -----*- C++ -*-===//

#ifndef TILEWRIGHT_AOT_VARIANTS_H
#define TILEWRIGHT_AOT_VARIANTS_H

#include "aot/Uses.h"
#include "runtime/call/Grid.h"
#include "runtime/call/Op.h"

namespace tilewright::aot {

/// For each kernel that `op` can launch, the variant of a dense, aligned call
/// with its settings. Sizes that they leave unset stay general.
std::vector<rt::Variant> denseVariants(const rt::Op &op, const Target &target);

/// The grid of one of those kernels, if the op's settings fix it.
std::optional<rt::Grid> settledGrid(const rt::Op &op, int kernel,
                                    const rt::Config &config);

/// Dense and aligned: at most `budget` variants, smallest first, that between
/// them serve every size. One unknown size that sizes a tile is bucketed, the
/// length of a row if possible; any others are unbounded. A product may get two
/// such series, the first of which assumes more.
std::vector<rt::Facts> fastFacts(const rt::OpPlan &op, const Use &use,
                                 size_t budget);

/// Any alignment and any size, with a unit innermost stride.
rt::Facts unitFacts(const rt::OpPlan &op, const Use &use);

/// Any call of this use.
rt::Facts generalFacts(const rt::OpPlan &op, const Use &use);

/// Stand-ins, with bounded tile extents, for facts whose unbounded ones the
/// compiler refused. None if they have no such extent.
std::vector<rt::Facts> boundedFacts(const rt::OpPlan &op,
                                    const rt::Facts &facts);

/// See `Variant::typical`.
std::vector<int64_t> typicalSizes(const Use &use);

} // namespace tilewright::aot

#endif
