//===- Alternatives.h - Other kernels to run in place of one ----*- C++ -*-===//
//
// These passes run before types and sizes are known, so that a plan can hold
// their kernels and their scratch. The author's kernel always stays, for calls
// that no alternative suits and for callers that have no scratch to give.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_OP_ALTERNATIVES_H
#define TILEWRIGHT_PASSES_OP_ALTERNATIVES_H

#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"
#include "passes/analysis/Notes.h"
#include "passes/op/HostBody.h"

namespace tilewright::tile {

class OperandKernels;

/// So many programs keep every multiprocessor of a large GPU busy. It is no
/// property of the target, since a call's scratch must be known without one.
inline constexpr int64_t kProgramsToFill = 1024;

/// A size, with operators.
struct Count {
  mlir::Attribute size;

  Count with(SizeKind kind, Count other) const {
    return {binarySize(kind, size, other.size)};
  }
  Count with(SizeKind kind, int64_t other) const {
    return with(kind, {constantSize(size.getContext(), other)});
  }
  Count atMost(auto other) const { return with(SizeKind::Min, other); }
  Count atLeast(auto other) const { return with(SizeKind::Max, other); }
  Count operator/(auto other) const { return with(SizeKind::Div, other); }
  Count cdiv(auto other) const { return with(SizeKind::CeilDiv, other); }
  /// Each factor stops at 2^30, which no rule tells from more, so it cannot
  /// overflow.
  Count operator*(Count other) const;
};

class Alternatives {
public:
  using Kernel = mlir::OwningOpRef<KernelOp>;
  /// The first must be at least the second.
  using Condition = std::pair<Count, Count>;

  Alternatives(KernelOp kernel, bool eager) : kernel(kernel), eager(eager) {}

  Count count(int64_t value) const {
    return {constantSize(kernel->getContext(), value)};
  }
  /// How large something must be for an alternative to pay. Tests take `least`
  /// instead.
  Count threshold(int64_t value, int64_t least = 1) const {
    return count(eager ? least : value);
  }
  Count programsOf(KernelOp op) const;
  /// The elements of the largest tile of `op`; or of those that have the extent
  /// `along`, not counting that axis.
  Count mostElements(KernelOp op, mlir::Attribute along = {}) const;

  /// A copy of the kernel to rewrite, with equal ops merged.
  Kernel copy() const;
  /// A name for a symbol or a parameter that the kernel does not use.
  mlir::StringAttr fresh(const llvm::Twine &name) const;
  /// Adds a view of scratch to a copy's parameters.
  static mlir::Value addScratch(KernelOp op, mlir::StringAttr name,
                                mlir::Type type, Role role);
  /// Adds a tunable that is a power of two from `least` to `most`.
  mlir::Attribute addTunable(KernelOp op, llvm::StringRef name, int64_t least,
                             int64_t most, Count preferred) const;
  /// Puts these values in the place of some of `op`'s tunables.
  static void fixTunables(KernelOp op, const Substitution &values);
  /// Makes `flat`, with axis 0 fastest, say which of `op`'s programs this is.
  /// It must come before any use of those.
  static void renumberPrograms(KernelOp op, llvm::ArrayRef<ProgramIdOp> ids,
                               TileBuilder &b, mlir::Value flat);

  /// `size` with each tunable at its default, since the host does not know
  /// which config will run.
  Count typical(Count size) const;
  /// False if one of them is sure not to hold.
  bool mayHold(llvm::ArrayRef<Condition> conditions) const;
  /// The host body, ready for the next alternative's condition.
  HostBody &host();
  /// Whether all hold, as a value of the host body. Null if they are sure to.
  mlir::Value holds(llvm::ArrayRef<Condition> conditions);

  /// If every condition holds, and `also`, and no earlier offer's do, `kernels`
  /// run in order. Each is named for the kernel and its suffix. `sizes` gives
  /// the symbols that were added to them. Returns the kernels, now in the file.
  llvm::SmallVector<KernelOp>
  offer(llvm::ArrayRef<Condition> conditions,
        llvm::MutableArrayRef<std::pair<std::string, Kernel>> kernels,
        const Substitution &sizes, mlir::Value also = {});

  /// For alternatives to a kernel that is itself one.
  Alternatives nested(KernelOp op) const { return {op, eager}; }

  KernelOp kernel;

private:
  bool eager;
  std::optional<HostBody> body;
};

/// Whether a reshape divides a size. Once its tunables were numbers, nothing
/// would show what such a division leaves over.
bool dividesTunables(KernelOp kernel);
/// Whether `extent` varies, and only with the sizes that a call binds.
bool isSetByCall(KernelOp kernel, mlir::Attribute extent);

void offerSplits(Alternatives &alternatives);
void offerPacking(Alternatives &alternatives);
void offerGroupedUpdates(Alternatives &alternatives);
/// Those in passes/product.
void offerProducts(Alternatives &alternatives, OperandKernels &operands);

/// What `tile-add-alternatives` does.
void addAlternatives(mlir::ModuleOp module, bool eager);

} // namespace tilewright::tile

#endif
