//===- Scans.cpp - Building a long scan from short ones -------------------===//

#include "passes/shape/Scans.h"

#include "dialect/tile/Verify.h"
#include "passes/analysis/Notes.h"

using namespace mlir;

namespace tilewright::tile {

ReduceOp totalOf(TileBuilder &b, ScanOp scan) {
  auto types = llvm::map_to_vector(scan.getInputs(), [&](Value input) {
    return valueType(reducedShape(input, scan.getAxis()), elementOf(input));
  });
  auto total = ReduceOp::create(b, scan.getLoc(), types, scan.getInputs(),
                                scan.getInits(), scan.getAxis());
  total->setAttr(kOrdered, b.getUnitAttr());
  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&total.getCombiner());
  for (Type type : scan.getBody()->getArgumentTypes())
    body->addArgument(type, scan.getLoc());
  ValueRange lower = body->getArguments().take_front(types.size()),
             upper = body->getArguments().drop_front(types.size());
  YieldOp::create(b, b.mapBlock(*scan.getBody(), scan.getReverse()
                                                     ? inOrder(upper, lower)
                                                     : inOrder(lower, upper)));
  return total;
}

void seedScan(ScanOp scan, ValueRange earlier) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(scan->getUses()));
  TileBuilder b(scan);
  b.setInsertionPointAfter(scan);
  SmallVector<Value> args;
  for (auto [value, result] : llvm::zip(earlier, scan.getResults()))
    args.push_back(b.broadcast(value, result.getType()));
  SmallVector<Value> seeded =
      b.mapBlock(*scan.getBody(), inOrder(args, scan.getResults()));
  for (OpOperand *use : uses)
    use->set(seeded[cast<OpResult>(use->get()).getResultNumber()]);
}

} // namespace tilewright::tile
