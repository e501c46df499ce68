// The tile passes, in the order in which they run.

include "mlir/Pass/PassBase.td"

class KernelPass<string name> : Pass<name, "::tilewright::tile::KernelOp">;

def InlinePass : Pass<"tile-inline", "::mlir::ModuleOp"> {
  let summary = "Flattens imports and inlines helpers";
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
    | `warps=4`, `cluster=2`, `max-cluster=1`, `grid=folded` | the launch |
    | `arch=sm_80`, `stages=3` | for a kernel with a dot; by default, `sm_90a` |
  }];
  let options = [ListOption<"settings", "set", "std::string", "NAME=VALUE">];
}

def SimplifyPass : KernelPass<"tile-simplify"> {
  let summary = "Folds constants and decided conditions, and merges equal ops";
}

def SinkLoadsPass : KernelPass<"tile-sink-loads"> {
  let summary = "Moves large loads that all programs share down to their first use";
}

def HoistLoadsPass : KernelPass<"tile-hoist-loads"> {
  let summary = "Issues independent loads together, before their first use";
}

def FuseReductionsPass : KernelPass<"tile-fuse-reductions"> {
  let summary = "Merges independent reductions, so that they share barriers";
}

def RollPass : KernelPass<"tile-roll"> {
  let summary = "Turns rows that are too wide for the chip into loops";
  let description = [{
    If the live tiles do not fit in the registers of a cluster, the widest extent
    that depends on a size is cut into chunks. Each reduction along it, and each
    write, becomes a loop that computes its operands again, a chunk at a time.
  }];
}

def PadPass : KernelPass<"tile-pad"> {
  let summary = "Rounds every extent up to a constant power of two";
  let description = [{
    Masks keep the added elements out of every access, reduction, scan and check.
  }];
}

def PrepareDotsPass : KernelPass<"tile-prepare-dots"> {
  let summary = "Rewrites each dot into ones that tensor cores can run";
  let description = [{
    A dot that is smaller than one instruction is widened with zeros. One of
    `f32` becomes six of `bf16`, whose sum joins the accumulator in `f32`.
  }];
}

def KeepNarrowPass : KernelPass<"tile-keep-narrow"> {
  let summary = "Holds a long 16-bit row, not f32 copies of it, across reductions";
}

def PrintFactsPass : KernelPass<"tile-print-facts"> {
  let summary = "Reports what the fact analysis knows of each integer, as remarks";
}

def ChooseGeometryPass : KernelPass<"tile-choose-geometry"> {
  let summary = "Chooses the warps of a block and the blocks of a cluster";
}

def AlignRowsPass : KernelPass<"tile-align-rows"> {
  let summary = "Rotates a row that starts misaligned, for wide accesses";
  let description = [{
    A kernel that only maps and reduces one row does not care which thread holds
    which column. So every tile is rotated by the row's misalignment, which puts
    each thread's elements on a 16-byte boundary.
  }];
}

def StreamLoadsPass : KernelPass<"tile-stream-loads"> {
  let summary = "Has other warps load the operands of dots, ahead of their use";
  let description = [{
    Such a load becomes a part of a slot in a ring of shared memory. A producer,
    which has a copy of the loops and indices around it, fills the slots: with
    the copy engine if it can, and else with `cp.async` or plain loads.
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
}

def PlanReductionsPass : KernelPass<"tile-plan-reductions"> {
  let summary = "Splits reductions into steps that stay within a warp";
  let description = [{
    A warp reduces its registers and lanes. If other warps hold part of the axis,
    their results are converted into lanes and reduced again; then the same is
    done across the cluster.
  }];
}

def ExpandScansPass : KernelPass<"tile-expand-scans"> {
  let summary = "Turns each scan into one exchange for each bit of its axis";
}

def StoreInBulkPass : KernelPass<"tile-store-in-bulk"> {
  let summary = "Hands the stores of accumulators to the copy engine";
}

def StageSharedPass : KernelPass<"tile-stage-shared"> {
  let summary = "Sends what shuffles cannot move through swizzled shared memory";
}

def AwaitDotsPass : KernelPass<"tile-await-dots"> {
  let summary = "Waits for started dots as late as it can, and frees their slots";
  let description = [{
    A loop that only accumulates keeps one trip's dots running into the next.
  }];
}

def AllocateSharedPass : KernelPass<"tile-allocate-shared"> {
  let summary = "Gives each buffer its place in shared memory";
  let options = [Option<"limit", "limit", "int64_t", "232448",
                        "The bytes of shared memory that a block may use">];
}

def InsertBarriersPass : KernelPass<"tile-insert-barriers"> {
  let summary = "Puts a barrier between accesses that could race";
}
