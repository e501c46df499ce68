//===- DeriveHost.cpp - The backward of a host body -----------------------===//
//
// It makes those of the launches again whose results it needs, and then
// launches the backward of each, last to first. A *root* is a parameter or
// scratch, and its *shadow* the memory that holds its gradient.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/grad/Deriver.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;

namespace tilewright::tile {

static Value rootOf(Value view) {
  while (isa_and_present<SliceOp, PermuteOp>(view.getDefiningOp()))
    view = view.getDefiningOp()->getOperand(0);
  return view;
}

/// Whether both are in a loop that `root` outlives.
static bool shareLoop(Operation *a, Operation *b, Value root) {
  for (auto loop = a->getParentOfType<scf::ForOp>(); loop;
       loop = loop->getParentOfType<scf::ForOp>())
    if (loop->isAncestor(b) && loop.isDefinedOutsideOfLoop(root))
      return true;
  return false;
}

namespace {
/// One argument of one launch.
struct Use {
  LaunchOp op;
  Value arg, root;
  bool writes;
  /// Its launch's place among all.
  size_t order;
};

class HostDeriver {
public:
  HostDeriver(Deriver &deriver, KernelOp host, const Request &request)
      : deriver(deriver), host(host), request(request),
        b(host.getLoc(), host.getBody(), host.getBody()->begin()) {}

  /// Returns the parameters whose elements the backward reads.
  BitVector run() {
    Block *body = host.getBody();
    SmallVector<BlockArgument> params(body->getArguments());
    SmallVector<Value> roots = separateWritten();
    takeGradients(host, request);
    findUses();
    for (auto [number, root] : llvm::enumerate(roots))
      if (request.active[number] && root == params[number])
        active.insert(root);
    findActive();
    SmallVector<Operation *> ops(llvm::make_pointer_range(*body));
    b.setInsertionPointToEnd(body);
    for (auto [number, root, param] : llvm::enumerate(roots, params)) {
      if (!request.active[number])
        continue;
      if (root == param) {
        open(root, addGradientOutput(host, param));
      } else if (request.restores[number]) {
        restored.insert(root);
        active.insert(root);
        shadows[root] = param;
      } else if (isRead(root) || llvm::any_of(uses, [&](const Use &use) {
                   return use.root == root && hidesEarlier(use);
                 })) {
        deriver.addTo(b, param, shadows[root] = scratchLike(b, param),
                      /*keeps=*/false);
      } else {
        shadows[root] = param;
      }
    }
    IRMapping same;
    reverse(ops, same);
    zeroIfUnset(roots);
    dropUnneededLaunches();
    BitVector reads(params.size());
    for (BlockArgument param : params)
      reads[param.getArgNumber()] = needed.contains(param);
    return reads;
  }

private:
  /// The written parameters will hold gradients, so the launches get scratch in
  /// their place. Returns the root for each parameter.
  SmallVector<Value> separateWritten() {
    SmallVector<Value> roots;
    for (BlockArgument arg : host.getBody()->getArguments()) {
      ParamAttr param = paramOf(arg);
      Value &root = roots.emplace_back(arg);
      if (param.getRole() == Role::In)
        continue;
      root = scratchLike(b, arg);
      arg.replaceAllUsesWith(root);
      if (param.getOptional()) {
        auto scratch = root.getDefiningOp<ScratchOp>();
        TileBuilder before(scratch);
        scratch.getConditionMutable().assign(
            PresentOp::create(before, b.getI1Type(), arg));
      }
      (param.getRole() == Role::InOut ? inherited : outputs).insert(root);
    }
    return roots;
  }

  KernelOp calleeOf(LaunchOp op) const {
    return deriver.lookup(op.getCalleeAttr().getAttr());
  }

  void findUses() {
    for (auto [order, op] : llvm::enumerate(collect<LaunchOp>(host))) {
      replays.push_back({op, op, host});
      for (auto [number, arg] : llvm::enumerate(argumentsOf(op)))
        if (arg)
          uses.push_back({op, arg, rootOf(arg),
                          calleeOf(op).getParam(number).getRole() != Role::In,
                          order});
    }
    for (const Use &read : uses)
      if (!read.writes && (inherited.contains(read.root) ||
                           llvm::any_of(uses, [&](const Use &write) {
                             return write.writes && write.root == read.root &&
                                    (write.order >= read.order ||
                                     shareLoop(write.op, read.op, read.root));
                           })))
        deriver.refuse(read.op->getLoc())
            << "a tensor that this kernel reads is written again; give each "
               "result a new tensor, and in a loop allocate it there";
  }

  bool isRead(Value root) const {
    return llvm::any_of(
        uses, [&](const Use &use) { return use.root == root && !use.writes; });
  }

  /// Whether a gradient passes through it to an input.
  bool isActive(LaunchOp op) const {
    return llvm::any_of(uses, [&](const Use &use) {
      return use.op == op && !use.writes && active.contains(use.root);
    });
  }

  void findActive() {
    host.walk([&](ElementwiseOp op) {
      if (isa<FloatType>(op->getResult(0).getType()) &&
          !isa<StopGradientOp>(op) &&
          llvm::any_of(op->getOperands(),
                       [&](Value x) { return active.contains(x); }))
        deriver.refuse(op.getLoc())
            << "the host computes with a number whose gradient is wanted; do "
               "that in the kernel";
    });
    // No root is read before its last write, so one sweep finds all.
    for (const Use &use : uses)
      if (use.writes && mayBeFloat(host, elementOf(use.root)) &&
          isActive(use.op))
        active.insert(use.root);
  }

  /// Whether it may overwrite what has a gradient.
  bool hidesEarlier(const Use &use) const {
    return use.writes &&
           (restored.contains(use.root) ||
            llvm::any_of(uses, [&](const Use &other) {
              return other.writes && other.root == use.root &&
                     isActive(other.op) &&
                     ((other.order < use.order &&
                       !insideMutuallyExclusiveRegions(other.op, use.op)) ||
                      shareLoop(other.op, use.op, use.root));
            }));
  }

  /// Whether the backward of `op` sets all of the root's gradient.
  bool canSet(LaunchOp op, Value root) const {
    auto own = llvm::make_filter_range(
        uses, [&](const Use &use) { return use.op == op && use.root == root; });
    if (!llvm::hasSingleElement(own) || own.begin()->writes ||
        outputs.contains(root))
      return false;
    Value view = own.begin()->arg;
    while (auto permute = view.getDefiningOp<PermuteOp>())
      view = permute.getSource();
    // A scalar's gradient has the type that the callee computes in.
    return view == root && !shapeOf(root).empty();
  }

  void open(Value root, Value shadow) {
    shadows[root] = shadow;
    unset.insert(root);
  }

  /// The unset roots that `op`, or a launch inside it, uses.
  SmallVector<Value> unsetIn(Operation *op) const {
    return llvm::filter_to_vector(unset, [&](Value root) {
      return llvm::any_of(uses, [&](const Use &use) {
        return use.root == root && op->isAncestor(use.op);
      });
    });
  }

  void zeroIfUnset(ArrayRef<Value> roots) {
    for (Value root : roots)
      if (unset.remove(root))
        deriver.zero(b, shadows[root]);
  }

  /// What `view` is of its root, but of `memory`.
  Value partOf(Value memory, Value view, const IRMapping &copies) {
    Operation *op = view.getDefiningOp();
    if (!isa_and_present<SliceOp, PermuteOp>(op))
      return memory;
    Value source = partOf(memory, op->getOperand(0), copies);
    if (auto permute = dyn_cast<PermuteOp>(op))
      return permutedView(b, source, permute.getOrder());
    auto slice = cast<SliceOp>(op);
    return SliceOp::create(b, slicedType(source, slice.getAxis()), source,
                           slice.getAxis(),
                           copies.lookupOrDefault(slice.getStart()),
                           copies.lookupOrDefault(slice.getSize()));
  }

  /// `copies` has the values of this run of `ops`.
  void reverse(ArrayRef<Operation *> ops, const IRMapping &copies) {
    for (Operation *op : ops)
      if (isa<ScratchOp>(op) && active.contains(op->getResult(0)) &&
          !shadows.contains(op->getResult(0))) {
        IRMapping own = copies;
        open(op->getResult(0), b.clone(*op, own)->getResult(0));
      }
    for (Operation *op : llvm::reverse(ops)) {
      b.setLoc(op->getLoc());
      if (auto launch = dyn_cast<LaunchOp>(op))
        reverseLaunch(launch, copies);
      else if (!collect<LaunchOp>(op).empty() && !deriver.hasFailed())
        reverseControl(op, copies);
    }
  }

  void reverseControl(Operation *op, IRMapping copies) {
    // Either branch of a condition may be the one to set a gradient.
    SmallVector<Value> toSet = unsetIn(op);
    if (auto branch = dyn_cast<scf::IfOp>(op); !branch || !branch.elseBlock()) {
      zeroIfUnset(toSet);
      toSet.clear();
    }
    Operation *made = b.cloneWithoutRegions(*op, copies);
    for (auto [from, to] : llvm::zip(op->getRegions(), made->getRegions())) {
      if (from.empty())
        continue;
      unset.insert_range(toSet);
      OpBuilder::InsertionGuard guard(b);
      Block *block = b.createBlock(&to);
      if (auto loop = dyn_cast<scf::ForOp>(made)) {
        // The same counters, last to first.
        Value counter = block->addArgument(b.getI64Type(), b.getLoc()),
              first = loop.getLowerBound(), step = loop.getStep(),
              left = b.apply<SubOp>(
                  b.apply<SubOp>(loop.getUpperBound(), b.index(1)), counter);
        copies.map(
            from.getArgument(0),
            b.apply<AddOp>(first,
                           b.apply<MulOp>(b.apply<DivOp>(left, step), step)));
      }
      SmallVector<Operation *> ops(
          llvm::make_pointer_range(from.front().without_terminator()));
      for (Operation *inner : ops) {
        b.clone(*inner, copies);
        inner->walk([&](LaunchOp each) {
          replays.push_back({copies.lookup(each.getOperation()), each, op});
        });
      }
      reverse(ops, copies);
      zeroIfUnset(toSet);
      scf::YieldOp::create(b);
    }
  }

  void reverseLaunch(LaunchOp op, const IRMapping &copies) {
    for (Value root : unsetIn(op))
      if (!canSet(op, root))
        zeroIfUnset(root);
    SmallVector<Value> given = argumentsOf(op), args(given.size());
    OwningOpRef<KernelOp> callee = calleeOf(op).clone();
    narrowTypes(*callee, op, given);
    Request asked = {BitVector(given.size()), BitVector(given.size())};
    SmallVector<std::pair<Value, Value>> terms;
    const Use *use =
        llvm::find_if(uses, [&](const Use &each) { return each.op == op; });
    for (auto [number, arg] : llvm::enumerate(given)) {
      if (!arg)
        continue;
      const Use &own = *use++;
      args[number] = copies.lookupOrDefault(arg);
      Value shadow = shadows.lookup(own.root);
      asked.active[number] =
          shadow && (own.writes || active.contains(own.root));
      asked.restores[number] = shadow && hidesEarlier(own);
      if (shadow && own.writes)
        args[number] = partOf(shadow, arg, copies);
    }
    if (!isActive(op) && asked.restores.none())
      return;
    size_t inputs = args.size();
    for (unsigned number : asked.active.set_bits()) {
      if (callee->getParam(number).getRole() != Role::In)
        continue;
      Value root = rootOf(given[number]), shadow = shadows[root];
      args.push_back(partOf(shadow, given[number], copies));
      if (unset.remove(root))
        continue;
      Type type = callee->getBody()->getArgument(number).getType();
      if (callee->isKernel() && isa<ViewType>(type) &&
          llvm::count_if(uses, [&](const Use &each) {
            return each.op == op && each.root == root;
          }) == 1) {
        std::rotate(args.begin() + inputs++, args.end() - 1, args.end());
        asked.adds.push_back(number);
        continue;
      }
      Value own =
          partOf(scratchLike(b, shadow,
                             isa<ViewType>(type) ? Type()
                                                 : gradientType(*callee, type)),
                 given[number], copies);
      terms.emplace_back(own, std::exchange(args.back(), own));
    }
    Backward backward = deriver.derive(std::move(callee), asked);
    launch(b, backward.op, args);
    for (auto [own, total] : terms)
      deriver.addTo(b, own, total, /*keeps=*/true);
    for (unsigned number : backward.reads.set_bits())
      if (given[number] && calleeOf(op).getParam(number).getRole() == Role::In)
        needed.insert(rootOf(given[number]));
  }

  /// A launch is made again if it fills a needed root. In the reverse of a loop
  /// or a condition, that must be scratch of the same.
  void dropUnneededLaunches() {
    auto fills = [&](LaunchOp op, Operation *within, bool isInside) {
      return llvm::any_of(uses, [&](const Use &use) {
        return use.op == op && use.writes && needed.contains(use.root) &&
               within->isAncestor(
                   Value(use.root).getParentBlock()->getParentOp()) == isInside;
      });
    };
    for (const Use &use : llvm::reverse(uses))
      if (!use.writes && fills(use.op, host, true))
        needed.insert(use.root);
    for (auto [copy, op, within] : replays)
      if (fills(op, within, true) && fills(op, within, false))
        deriver.refuse(op.getLoc())
            << "this kernel writes both a tensor from outside its loop or "
               "condition and one from inside; split it in two";
    SmallVector<Operation *> unneeded;
    for (auto [copy, op, within] : replays)
      if (!fills(op, within, true))
        unneeded.push_back(copy);
    for (Operation *op : unneeded)
      op->erase();
    eraseDeadOps(host);
  }

  struct Replay {
    Operation *copy;
    LaunchOp op;
    Operation *within;
  };

  Deriver &deriver;
  KernelOp host;
  const Request &request;
  TileBuilder b;
  SmallVector<Use> uses;
  SmallVector<Replay> replays;
  DenseMap<Value, Value> shadows;
  /// The roots whose shadows hold nothing yet.
  SetVector<Value> unset;
  /// Sets of roots. Those that are `inherited` start with the caller's
  /// contents.
  DenseSet<Value> active, needed, restored, inherited, outputs;
};
} // namespace

Backward deriveHost(Deriver &deriver, OwningOpRef<KernelOp> host,
                    const Request &request) {
  BitVector reads = HostDeriver(deriver, *host, request).run();
  std::string name = (host->getSymName() + "_backward").str();
  return {deriver.add(std::move(host), name), reads};
}

} // namespace tilewright::tile
