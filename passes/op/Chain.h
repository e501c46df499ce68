//===- Chain.h - A long scan in one pass over memory ------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_OP_CHAIN_H
#define TILEWRIGHT_PASSES_OP_CHAIN_H

#include "passes/op/Alternatives.h"

namespace tilewright::tile {

/// `kernel` has two rounds along `extent`: `total`, which stands for all before
/// a part, and then a scan that goes on from that.
void offerChain(Alternatives &all, KernelOp kernel, mlir::Attribute extent,
                ReduceOp total);

} // namespace tilewright::tile

#endif
