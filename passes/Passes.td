// The tile passes, in the order in which they run.

include "mlir/Pass/PassBase.td"

class KernelPass<string name> : Pass<name, "::tilewright::tile::KernelOp">;

def InlinePass : Pass<"tile-inline", "::mlir::ModuleOp"> {
  let summary = "Flattens imports and inlines helpers";
}

def AddAlternativesPass : Pass<"tile-add-alternatives", "::mlir::ModuleOp"> {
  let summary = "Offers other kernels to run in place of one, for some sizes";
  let description = [{
    An author's grid may have too few programs to fill the GPU, or too many tiny ones.
    For each kernel this pass may add private kernels, and a host body that launches
    them when a call's sizes suit. That body is an op marked `instead_of`, and each of
    its outermost `if`s is one alternative:

    - **Split.** A long axis is cut into parts, one for each program. A reduction or
      scan along it stores a partial result for each part, and a second kernel combines
      those in order.
    - **Pack.** Each program runs several neighbours along the grid's first axis, as one
      more axis of every tile. A dot becomes products and a sum.
    - **Group.** A few programs run all the others in turn. Each gathers its atomic
      updates of a small view in shared memory, and applies them once.
    - **Roll.** A dot over a whole axis becomes a loop.
    - **Sweep.** So does a whole axis of a dot's result that is summed away. The loop skips
      what a mask rules out, and few programs share it out.
    - **Prepare.** Earlier kernels split or align the operands of dots that many programs use.
    - **Share.** The last wave of a product's programs is cut along its depth.
  }];
  let options = [Option<"eager", "eager", "bool", "false",
                        "Take them even at small sizes, for tests">];
}

def SpecializePass : KernelPass<"tile-specialize"> {
  let summary = "Makes one variant of a kernel";
  let description = [{
    Gives types, options and tunables their values, and records what may be
    assumed of sizes and views. Views that are left out disappear. The compiler
    gets all this from the runtime; in `tw-opt`, `set` stands in for it:

    | Setting | Meaning |
    |---|---|
    | `T=f16`, `ROWS=2`, `D=8192` | a symbol's value |
    | `D=65..127/4` | a size's range, and what divides it |
    | `x=absent`, `x=strided`, `x=transposed`, `x=misaligned`, `y=reused` | a view; others are dense and aligned |
    | `gamma=f16` | a scalar that is read from the device |
    | `warps=4`, `cluster=2`, `stages=3`, `grid=folded` | the launch |
    | `arch=sm_80`, then `max-cluster=1`, `shared=8192` | the target and its limits; by default, `sm_90a` |
    | `sms-each=4` | the SMs for each program, in a call that has few |
    | `remarks=on` | the later passes say what they do, as `tw explain` shows |
  }];
  let options = [ListOption<"settings", "set", "std::string", "NAME=VALUE">];
}

def SimplifyPass : KernelPass<"tile-simplify"> {
  let summary = "Folds constants and decided conditions, and merges equal ops";
}

def UnrollPass : KernelPass<"tile-unroll"> {
  let summary = "Writes out short loops whose trips are known";
  let description = [{
    A loop of at most 8 trips, such as one over the taps of a convolution, becomes
    that many copies of its body. Its loads can then be issued together, and its
    offsets are constants. A kernel with a dot keeps its loops, which are its pipeline.
  }];
}

def EncodeSortsPass : KernelPass<"tile-encode-sorts"> {
  let summary = "Turns each sort into one of integer keys";
  let description = [{
    An element's key is an integer that orders as the element should. If the
    positions are used, each follows in its key's low bits, which also makes the sort
    stable. The elements and positions are read back from the sorted keys.
  }];
}

def SiftSelectionsPass : KernelPass<"tile-sift-selections"> {
  let summary = "Makes a `top_k` of a long last axis sort one element in 16";
  let description = [{
    The best `k` elements lie in the `k` groups of 16 whose own best are best. The
    elements of those groups are loaded and computed again, and sorted. So the operand
    must be made element by element, from views that the kernel does not write.
  }];
}

def PlaceLoadsPass : KernelPass<"tile-place-loads"> {
  let summary = "Issues loads early and together, unless holding them costs more";
  let description = [{
    Independent loads move up to one another, as many as the
    [cost model](architecture.md#the-cost-model) has room for. A load that is the same in
    every program comes from the cache. It moves down past reductions to its first use,
    if that frees enough registers to pay for the wait.
  }];
}

def FuseReductionsPass : KernelPass<"tile-fuse-reductions"> {
  let summary = "Merges independent reductions, so that they share barriers";
}

def RollPass : KernelPass<"tile-roll"> {
  let summary = "Turns rows that are too wide for the chip into loops";
  let description = [{
    If the live tiles do not fit in the registers of a cluster, the widest extent
    that depends on a size is cut into chunks. Each reduction or dot along it, and
    each write, becomes a loop that computes its operands again, a chunk at a time. A
    scan carries its total from chunk to chunk, and a `top_k` its best so far. These
    two are rolled as soon as they outgrow one block. A variance shares the loop of its mean,
    and a sum or dot of `exp(s - c)` that of the maximum which `c` waits for.
  }];
}

def CarryUpdatesPass : KernelPass<"tile-carry-updates"> {
  let summary = "Keeps in registers a sum that a loop would update in memory";
  let description = [{
    If every trip adds to the same elements of a view, they are read before the loop and
    written after it. A derived gradient sums that of a weight in this way.
  }];
}

def PadPass : KernelPass<"tile-pad"> {
  let summary = "Rounds every extent up to a constant power of two";
  let description = [{
    Masks keep the added elements out of every access, reduction, scan and check.
    A short extent of a dot grows to 16 in every tile that has it, as tensor cores need.
  }];
}

def UnbatchDotsPass : KernelPass<"tile-unbatch-dots"> {
  let summary = "Rewrites each dot that has batch axes into ones that have none";
  let description = [{
    If only the left operand has a batch, that becomes more rows. Matrices that are
    smaller than one instruction become plain products and sums. Otherwise each place
    in the batch gets a dot of its own, and a loop carries their sums apart.
  }];
}

def PrepareDotsPass : KernelPass<"tile-prepare-dots"> {
  let summary = "Rewrites each dot into ones that tensor cores can run";
  let description = [{
    A dot that is still smaller than one instruction is widened with zeros. One of
    `f32` becomes six of `bf16`, whose sum joins the accumulator in `f32`, or in `f64` if
    a loop carries it and it is small.

    A product of FP8 starts from zero for each 128 of its depth, and is then added in `f32`.
    wgmma takes only its left operand from registers, so in a loop `dot(loaded, computed)`
    becomes the transposed product.
  }];
}

def KeepNarrowPass : KernelPass<"tile-keep-narrow"> {
  let summary = "Holds a long 16-bit row, not f32 copies of it, across reductions";
  let description = [{
    After each reduction, the cheap tiles that were made from the row are made again, if
    the cost model finds that this frees enough registers. An `after` op keeps ptxas from
    merging the two computations again.
  }];
}

def PrintFactsPass : KernelPass<"tile-print-facts"> {
  let summary = "Reports what the fact analysis knows of each integer, as remarks";
}

def ChooseGeometryPass : KernelPass<"tile-choose-geometry"> {
  let summary = "Chooses the warps of a block and the blocks of a cluster";
  let description = [{
    The cost model chooses them from the registers that the tiles hold. A kernel that
    needs more than a thread may have does not fit. For a kernel with a dot, the pass also
    chooses the stages of its rings, and how many programs share their loads.
  }];
}

def AlignRowsPass : KernelPass<"tile-align-rows"> {
  let summary = "Rotates a row that starts misaligned, for wide accesses";
  let description = [{
    A kernel that only maps and reduces one row does not care which thread holds
    which column. So every tile is rotated by the row's misalignment, which puts
    each thread's elements on a 16-byte boundary.
  }];
}

def ChooseSchedulePass : KernelPass<"tile-choose-schedule"> {
  let summary = "Decides how a loop overlaps its dots with its other work";
  let description = [{
    A dot that multiplies what its trip computed, and only adds to a sum, is marked
    `late` if the registers allow. It will start a trip late, so that the tensor cores
    work on it while the next trip computes. A loop whose dots can then all start
    together is marked `turns`: its warpgroups will take turns to start them.

    If a loop's length follows the first program id, the kernel is marked `mirrored`. Each
    block then takes programs in pairs, one from each end of that axis.
  }];
}

def StreamLoadsPass : KernelPass<"tile-stream-loads"> {
  let summary = "Has other warps load the operands of dots, ahead of their use";
  let description = [{
    Such a load becomes a part of a slot in a ring of shared memory. A producer,
    which has a copy of the loops and indices around it, fills the slots: with
    TMA if it can, and else with `cp.async` or plain loads. For a gather or a masked
    load, it works out the indices itself, outside the loop if they do not change.

    A load may reach its dot through reshapes, transposes, broadcasts and elementwise
    ops. If those only rearrange it, the dot reads it in the slot. Small loads that
    share the loop, such as scales, go ahead too.
  }];
}

def UseWarpgroupsPass : KernelPass<"tile-use-warpgroups"> {
  let summary = "Turns dots into wgmma, which reads operands in shared memory";
}

def VectorizePass : KernelPass<"tile-vectorize"> {
  let summary = "Finds each access's contiguous axis and widest legal vector";
}

def AssignLayoutsPass : KernelPass<"tile-assign-layouts"> {
  let summary = "Gives every tile a layout, with as few conversions as it can";
}

def SinkBroadcastsPass : KernelPass<"tile-sink-broadcasts"> {
  let summary = "Moves tiles made from broadcasts down to their first use";
  let description = [{
    The cost model counts no registers for a broadcast until it is used, and this makes
    that true. The move costs nothing, so it is always made.
  }];
}

def PrefetchLoadsPass : KernelPass<"tile-prefetch-loads"> {
  let summary = "Fetches the tiles of a loop's next trip into L2";
  let description = [{
    In a loop whose threads meet, to reduce, scan or take, a load that moves with the
    counter is marked with the axis that it moves along. It then also prefetches what
    it will read a trip later, so that memory is busy while the threads wait.

    In a loop of dots, a small read that no ring holds, such as of
    scales, is made a trip early, and the loop carries its result. A large
    load that follows a loop of dots is fetched into L2 before that loop.
  }];
}

def ExpandScansPass : KernelPass<"tile-expand-scans"> {
  let summary = "Splits each scan into steps that stay within a warp";
  let description = [{
    Each warp scans the runs of the axis that it holds. Only the totals of the runs
    are exchanged: every warp scans those too, and takes in the total of the runs
    before its own.
  }];
}

def ExpandSortsPass : KernelPass<"tile-expand-sorts"> {
  let summary = "Turns each sort of keys into a bitonic network";
  let description = [{
    Each step of the network compares every key with the one whose position differs
    in some bits. The bits that are used most are given to registers, the next to
    lanes, and the rest to warps. For the least K keys, runs of K are sorted, and then
    pairs of runs are merged into one until one is left.
  }];
}

def PlanReductionsPass : KernelPass<"tile-plan-reductions"> {
  let summary = "Splits reductions into steps that stay within a warp";
  let description = [{
    A warp reduces its registers and lanes. If other warps hold part of the axis,
    their results are converted into lanes and reduced again; then the same is
    done across the cluster.
  }];
}

def StoreInBulkPass : KernelPass<"tile-store-in-bulk"> {
  let summary = "Hands the stores and atomic sums of accumulators to TMA";
}

def StageSharedPass : KernelPass<"tile-stage-shared"> {
  let summary = "Sends what shuffles cannot move through swizzled shared memory";
}

def ExpandSchedulePass : KernelPass<"tile-expand-schedule"> {
  let summary = "Rewrites loops as tile-choose-schedule decided";
  let description = [{
    Each dot moves up to where its operands are ready, and each small read of a slot down to
    its first use. A loop with late dots loses its first trip, and its last late dots:

    ```
    for i:                          s = dot(q, k[0]); p = f(s)
      s = dot(q, k[i])              for i from 1:
      p = f(s)               =>       s = dot(q, k[i]); o = dot(p, v[i - 1], o)
      o = dot(p, v[i], o)             p = f(s)
                                    o = dot(p, v[last], o)
    ```
  }];
}

def AwaitDotsPass : KernelPass<"tile-await-dots"> {
  let summary = "Waits for started dots as late as it can, and frees their slots";
  let description = [{
    Each group of dots gets a token, so that a wait can let later groups run on.
    A loop that only accumulates keeps one trip's dots running into the next.
    So does a loop around it that does nothing else.
  }];
}

def AllocateSharedPass : KernelPass<"tile-allocate-shared"> {
  let summary = "Gives each buffer its place in shared memory";
}

def InsertBarriersPass : KernelPass<"tile-insert-barriers"> {
  let summary = "Puts a barrier between accesses that could race";
}
