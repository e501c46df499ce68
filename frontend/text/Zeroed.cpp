//===- Zeroed.cpp - Outputs and scratch that start as zeros ---------------===//

#include "frontend/text/Parser.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::text {

/// Its symbols have names that no setting is likely to hit.
static constexpr StringLiteral kFillName = "tilewright_zero_fill",
                               kFillPath = "<zeroed>", kFillSource = R"(
tile.op private @tilewright_zero_fill
    <ZEROED_TYPE in [f32, f16, bf16, f64, i1, i8, i16, i32, i64,
        u8, u16, u32, u64, f8E4M3FN, f8E5M2]>()
    -> (%zeroed: optional view<...ZEROED_COUNT x ZEROED_TYPE>)
    grid(cdiv(ZEROED_COUNT, 4096)) {
  store broadcast 0 : tile<4096 x ZEROED_TYPE>, %zeroed[program_id(0) * 4096]
}
)";

void Parser::launchZeroFill(Value view) {
  if (!unit.parsed.contains(kFillPath)) {
    OpBuilder::InsertionGuard guard(b);
    Operation *owner = b.getInsertionBlock()->getParentOp();
    while (!isa<KernelOp, FuncOp>(owner) && owner->getParentOp())
      owner = owner->getParentOp();
    b.setInsertionPoint(owner);
    Parser(
        context, unit,
        unit.sources.add(context, {kFillPath.str(), kFillSource.str(), false}),
        nullptr)
        .parseFile(
            ImportOp::create(b, kFillPath).getBodyRegion().emplaceBlock());
  }
  LaunchOp::create(b, kFillName, view, ArrayRef{true}, /*num_inputs=*/0);
}

/// Makes `kernel` private, and gives a host body in its place that launches it.
static KernelOp wrapInHostBody(Builder &b, KernelOp kernel) {
  for (ChoiceAttr choice : kernel.getChoices().getAsRange<ChoiceAttr>())
    if (llvm::any_of(choice.getValues(), llvm::IsaPred<TypeAttr>) &&
        !kernel.isAlwaysBound(choice.getName()))
      refuse(kernel.getLoc(), "with a zeroed output, the type ",
             choice.getName().getValue(),
             " must be that of a view that is not optional");
  b.at(kernel.getLoc()).setInsertionPointAfter(kernel);
  auto host = cast<KernelOp>(b.cloneWithoutRegions(*kernel));
  host.setGridAttr(b.getArrayAttr({}));
  host.setTunablesAttr(b.getArrayAttr({}));
  b.setInsertionPointToStart(&host.getBodyRegion().emplaceBlock());
  Values args;
  for (BlockArgument arg : kernel.getBody()->getArguments())
    args.push_back(host.getBody()->addArgument(arg.getType(), arg.getLoc()));

  kernel.setSymName((kernel.getSymName() + "_kernel").str());
  kernel.setSymVisibility("private");
  kernel.bindSettings();
  for (unsigned added : llvm::seq(host.getNumInputs(), kernel.getNumInputs()))
    args.insert(args.begin() + added,
                b.size(symbolSize(kernel.getParam(added).getBinds())));
  LaunchOp::create(b, kernel.getSymName(), args,
                   SmallVector<bool>(args.size(), true), kernel.getNumInputs());
  return host;
}

KernelOp Parser::zeroOutputs(KernelOp op, ArrayRef<Argument> args) {
  for (auto [index, arg] : llvm::enumerate(args)) {
    if (!arg.isZeroed)
      continue;
    ParamAttr param = op.getParam(index);
    if (param.getRole() != Role::Out || !isa<ViewType>(arg.type))
      refuse(arg.loc, "only an output can be zeroed");
    if (param.getReuses())
      refuse(arg.loc, "a zeroed output cannot reuse an input, which the zeros "
                      "would overwrite");
    if (op.isKernel())
      op = wrapInHostBody(b, op);
    b.at(arg.loc).setInsertionPointToStart(op.getBody());
    launchZeroFill(op.getBody()->getArgument(index));
  }
  return op;
}

} // namespace tilewright::frontend::text
