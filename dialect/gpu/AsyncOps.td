// Internal ops for work that runs beside a program's own threads: that of the
// producer warps, TMA and the tensor cores.

def Tile_RingOp : Tile_Internal<"ring"> {
  let summary = "Slots of shared memory that the producer fills in turn";
  let description = [{
    A ring outlasts a program, so a block's next program is loaded while this
    one finishes. The producer and the consumers each have a current slot.

    A slot has `bytes`, of which TMA writes `bulk_bytes` and the
    producer's threads the rest. If `multicast`, some come from other blocks.
    Each slot has two mbarriers, for full and empty, at `counters`.
  }];
  let arguments = (ins I32Attr:$slots, I32Attr:$bytes, I32Attr:$bulk_bytes,
                       UnitAttr:$multicast, OptionalAttr<I32Attr>:$offset,
                       OptionalAttr<I32Attr>:$counters);
  let results = (outs Tile_RingType:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_ProducerOp : Tile_Internal<"producer",
    [NoTerminator, SingleBlock, OpAsmOpInterface]> {
  let summary = "What some more warps run for each program, to fill rings";
  let description = [{
    A kernel may have any number of producers. Each has warps of its own, after those
    of the program, and fills rings that no other does.
  }];
  let arguments = (ins I32Attr:$warps);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "`warps` $warps $bodyRegion attr-dict";
  let extraClassDeclaration = [{
    static ::llvm::StringRef getDefaultDialect() { return "tile"; }
  }];
}

def Tile_AcquireOp : Tile_Internal<"acquire"> {
  let summary = "Moves to the next slot, and waits until it is this side's";
  let description = [{
    With `held`, the slot outlasts this block, and a later one releases it.
  }];
  let arguments = (ins Tile_RingType:$ring, UnitAttr:$held);
  let assemblyFormat = "$ring (`held` $held^)? attr-dict";
}

def Tile_ReleaseOp : Tile_Internal<"release"> {
  let summary = "Hands the current slot, if it is still held, to the other side";
  let description = [{ With `previous`, that is the slot before it. }];
  let arguments = (ins Tile_RingType:$ring, UnitAttr:$previous);
  let assemblyFormat = "$ring (`previous` $previous^)? attr-dict";
}

def Tile_PartOp : Tile_Internal<"part"> {
  let summary = "The buffer at a byte offset of the current slot";
  let description = [{ With `previous`, it is in the slot before that. }];
  let arguments = (ins Tile_RingType:$ring, I32Attr:$offset, UnitAttr:$previous);
  let results = (outs Tile_BufferType:$result);
  let assemblyFormat =
    "$ring (`previous` $previous^)? `at` $offset attr-dict "
    "`:` custom<ShortType>(type($result))";
}

def Tile_BulkLoadOp : Tile_Internal<"bulk_load"> {
  let summary = "Has TMA load a part of a slot";
  let description = [{
    With `multicast`, each block of the cluster loads a share for all of them.
    With `shape`, the tile has those extents, and all but the last make the buffer's lines.
  }];
  let arguments = (ins Tile_ViewType:$view, Variadic<I64>:$indices,
                       DenseI32ArrayAttr:$axes, Tile_BufferType:$buffer,
                       UnitAttr:$multicast, OptionalAttr<DenseI64ArrayAttr>:$shape);
  let assemblyFormat = "$view `[` $indices `]` `along` $axes `into` $buffer "
    "(`multicast` $multicast^)? attr-dict `:` custom<ShortType>(type($view)) "
    "`->` custom<ShortType>(type($buffer))";
}

def Tile_DepositOp : Tile_Internal<"deposit"> {
  let summary = "Writes a tile to a part of a slot, from its line `start` on";
  let description = [{
    With `async`, the tile is a load whose elements skip the registers.
  }];
  let arguments = (ins Tile_TileType:$source, Tile_BufferType:$buffer,
                       I64:$start, UnitAttr:$async);
  let assemblyFormat = "(`async` $async^)? $source `into` $buffer `[` $start `]` "
    "attr-dict `:` custom<ShortType>(type($source)) `->` "
    "custom<ShortType>(type($buffer))";
}

def Tile_TileOrBuffer : AnyTypeOf<[Tile_TileType, Tile_BufferType]>;

def Tile_StartDotOp : Tile_Internal<"start_dot", [SameVariadicOperandSize]> {
  let summary = "Starts a dot on the warpgroups' tensor cores";
  let description = [{
    Several right operands that lie side by side in a slot run as one product.
    Until it is awaited, a result may only be another start's accumulator.
  }];
  let arguments = (ins Tile_TileOrBuffer:$a, Variadic<Tile_TileOrBuffer>:$bs,
                       Variadic<Tile_TileType>:$accs);
  let results = (outs Variadic<Tile_TileType>:$results);
  let assemblyFormat = "$a `,` `(` $bs `)` `,` `(` $accs `)` attr-dict `:` "
                       "functional-type(operands, results)";
}

def Tile_CommitDotsOp : Tile_Internal<"commit_dots"> {
  let summary = "Makes a group of the dots that were started since the last group";
  let results = (outs Tile_TokenType:$token);
  let assemblyFormat = "attr-dict";
}

def Tile_AwaitDotsOp : Tile_Internal<"await_dots", [AttrSizedOperandSegments]> {
  let summary = "Waits for groups of dots, and gives their results";
  let description = [{
    The dots read `buffers` until then. The group `spared`, and all later ones, may run on.
  }];
  let arguments = (ins Variadic<Tile_TileType>:$tiles, Variadic<Tile_BufferType>:$buffers,
                       Optional<Tile_TokenType>:$spared);
  let results = (outs Variadic<Tile_TileType>:$results);
  let assemblyFormat = "`(` $tiles `)` `reading` `(` $buffers `)` "
    "`sparing` `(` $spared `)` attr-dict `:` `(` (`)`) : (type($tiles)^ `)`)? "
    "`(` (`)`) : (type($buffers)^ `)`)? `->` `(` (`)`) : (type($results)^ `)`)?";
}

def Tile_TakeTurnOp : Tile_Internal<"take_turn"> {
  let summary = "Waits until the warpgroup before this one has passed its turn";
  let description = [{
    Warpgroups that start their dots in turns fall out of step, so that one computes
    while the tensor cores work for another.
  }];
  let assemblyFormat = "attr-dict";
}

def Tile_PassTurnOp : Tile_Internal<"pass_turn"> {
  let summary = "Lets the next warpgroup take its turn";
  let assemblyFormat = "attr-dict";
}

def Tile_BulkStoreOp : Tile_Internal<"bulk_store"> {
  let summary = "A store that each warp hands to TMA, in panels";
  let description = [{
    Each warp has `panels` buffers of 2 KiB, and the first warp's start at
    `offset`. All such stores of a kernel share them. One that `adds` is an atomic sum.
  }];
  let arguments = (ins Tile_TileType:$value, Tile_ViewType:$view,
                       Variadic<I64>:$indices, DenseI32ArrayAttr:$axes, UnitAttr:$adds,
                       OptionalAttr<I32Attr>:$offset,
                       OptionalAttr<I32Attr>:$panels);
  let assemblyFormat = "(`adds` $adds^)? $value `,` $view `[` $indices `]` `along` $axes "
    "attr-dict `:` custom<ShortType>(type($value)) `->` "
    "custom<ShortType>(type($view))";
}
