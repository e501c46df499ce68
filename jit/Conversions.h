//===- Conversions.h - Between the runtime's data and MLIR ------*- C++ -*-===//

#ifndef TILEWRIGHT_JIT_CONVERSIONS_H
#define TILEWRIGHT_JIT_CONVERSIONS_H

#include "lowering/Lowering.h"
#include "passes/op/Specialize.h"
#include "runtime/CodeSource.h"

namespace tilewright::jit {

/// What `variant` says of its kernel, with every default filled in.
tile::Specialization toSpecialization(tile::KernelOp kernel,
                                      const rt::OpPlan &plan,
                                      const rt::Variant &variant);

/// The tunables of `known`, in the plan's order.
std::vector<int64_t> tunablesOf(tile::KernelOp kernel,
                                const tile::Specialization &known);

/// The plan of ops whose helpers are inlined. None after a diagnostic.
std::optional<rt::Plan> buildPlan(llvm::ArrayRef<tile::KernelOp> ops);

/// Runs a kernel on the interpreter.
void interpretLaunch(tile::KernelOp kernel, const rt::OpPlan &plan,
                     const rt::HostLaunch &launch);

} // namespace tilewright::jit

#endif
