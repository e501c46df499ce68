//===- SpecializeOptions.cpp - Specializing from the command line ---------===//

#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"
#include "passes/Passes.h"
#include "passes/analysis/Facts.h"
#include "passes/analysis/Notes.h"
#include "passes/op/Specialize.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_SPECIALIZEPASS
#include "passes/Passes.h.inc"

/// `8192`, or `65..127` with an optional `/4`.
static RangeAttr parseRange(MLIRContext *context, StringRef text) {
  int64_t min = 0, divisor = 1;
  if (text.consumeInteger(10, min))
    return {};
  int64_t max = min;
  if ((text.consume_front("..") && text.consumeInteger(10, max)) ||
      (text.consume_front("/") && text.consumeInteger(10, divisor)) ||
      !text.empty() || min < 0 || max < min || !llvm::isPowerOf2_64(divisor))
    return {};
  return RangeAttr::get(context, min, max, divisor);
}

/// The facts of a dense view, changed as `kind` says.
static ViewFactsAttr viewFacts(ViewType type, StringRef kind,
                               const Specialization &known, bool multiplies) {
  MLIRContext *context = type.getContext();
  bool mappable = multiplies && type.getRank() <= 5 && kind != "strided" &&
                  kind != "misaligned";
  Substitution symbols;
  symbols.types = known.types;
  int64_t bytes = byteSize(symbols.apply(type.getElementType()));
  SmallVector<StridesAttr> axes(type.getRank());
  auto order = llvm::to_vector(llvm::seq(type.getRank()));
  if (kind != "transposed")
    std::reverse(order.begin(), order.end());
  int64_t divisor = 1;
  for (unsigned axis : order) {
    bool unit = axis == order.front() && kind != "strided";
    axes[axis] = StridesAttr::get(context, 1, unit, unit ? 16 : divisor);
    mappable &= unit || divisor * bytes >= 16;
    Facts extent = factsOfSize(type.getShape()[axis], [&](StringAttr name) {
      return known.sizes.lookup(name);
    });
    divisor =
        std::min<int64_t>(divisor * std::min<int64_t>(extent.divisor, 16), 16);
  }
  return ViewFactsAttr::get(context, kind == "misaligned" ? 1 : 16, axes,
                            kind == "reused", mappable);
}

/// Settings for names that this kernel lacks are for other kernels of the file.
static bool applySetting(KernelOp kernel, StringAttr name, StringRef value,
                         Specialization &known) {
  MLIRContext *context = kernel.getContext();
  if (int *knob = llvm::StringSwitch<int *>(name)
                      .Case("warps", &known.warps)
                      .Case("cluster", &known.cluster)
                      .Case("stages", &known.stages)
                      .Case("sms-each", &known.smsEach)
                      .Case("max-cluster", &known.target.maxCluster)
                      .Case("shared", &known.target.sharedBytes)
                      .Default(nullptr))
    return !value.getAsInteger(10, *knob);
  if (const auto *arch = name == "arch" ? findArchitecture(value) : nullptr) {
    known.target = Target::named(*arch);
    return true;
  }
  if (name == kRemarks)
    return known.remarks = value == "on";
  if (name == "grid")
    return known.foldedGrid = value == "folded";
  if (value == "absent")
    known.absent.insert(name);
  if (llvm::is_contained(
          {"absent", "strided", "transposed", "misaligned", "reused"}, value))
    return true;
  if (RangeAttr range = parseRange(context, value)) {
    if (kernel.lookupChoice(name) ||
        llvm::is_contained(kernel.getBoundSizes(), name))
      known.sizes[name] = range;
    return !kernel.lookupChoice(name) || range.getMin() == range.getMax();
  }
  std::optional<DType> dtype = parseDType(value);
  if (!dtype)
    return false;
  (kernel.lookupChoice(name) ? known.types : known.stored)[name] =
      toType(context, *dtype);
  return true;
}

namespace {
struct SpecializePass : impl::SpecializePassBase<SpecializePass> {
  using SpecializePassBase::SpecializePassBase;

  LogicalResult run(KernelOp kernel) {
    Specialization known;
    llvm::StringMap<StringRef> given;
    for (StringRef setting : settings) {
      auto [name, value] = setting.split('=');
      given[name] = value;
      if (!applySetting(kernel, StringAttr::get(&getContext(), name), value,
                        known))
        return kernel.emitError()
               << "cannot understand the setting '" << setting << "'";
    }
    fillDefaults(kernel, known);
    for (BlockArgument arg : kernel.getBody()->getArguments()) {
      StringAttr name = kernel.getParam(arg.getArgNumber()).getName();
      if (auto view = dyn_cast<ViewType>(arg.getType()))
        known.views[name] =
            viewFacts(view, given.lookup(name), known, hasDot(kernel));
    }
    return specialize(kernel, known);
  }

  void runOnOperation() override {
    if (getOperation().isKernel() && failed(run(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace tilewright::tile
