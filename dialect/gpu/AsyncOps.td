// Internal ops for work that runs beside a program's own threads: that of the
// producer warps, the copy engine and the tensor cores.

class Tile_Async<string mnemonic, list<Trait> traits = []>
    : Tile_Internal<mnemonic, traits> {
  let hasVerifier = 0;
}

def Tile_RingOp : Tile_Async<"ring"> {
  let summary = "Slots of shared memory that the producer fills in turn";
  let description = [{
    A ring outlasts a program, so a block's next program is loaded while this
    one finishes. The producer and the consumers each have a current slot.

    A slot has `bytes`, of which the copy engine writes `bulk_bytes` and the
    producer's threads the rest. If `multicast`, some come from other blocks.
    Each slot has a full and an empty counter, at `counters`.
  }];
  let arguments = (ins I32Attr:$slots, I32Attr:$bytes, I32Attr:$bulk_bytes,
                       UnitAttr:$multicast, OptionalAttr<I32Attr>:$offset,
                       OptionalAttr<I32Attr>:$counters);
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_ProducerOp : Tile_Async<"producer",
    [NoTerminator, SingleBlock, OpAsmOpInterface]> {
  let summary = "What four more warps run for each program, to fill the rings";
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "$bodyRegion attr-dict";
  let extraClassDeclaration = [{
    static ::llvm::StringRef getDefaultDialect() { return "tile"; }
  }];
}

def Tile_AcquireOp : Tile_Async<"acquire"> {
  let summary = "Moves to the next slot, and waits until it is this side's";
  let arguments = (ins I32:$ring);
  let assemblyFormat = "$ring attr-dict";
}

def Tile_ReleaseOp : Tile_Async<"release"> {
  let summary = "Hands the current slot, if it is still held, to the other side";
  let description = [{ With `previous`, that is the slot before it. }];
  let arguments = (ins I32:$ring, UnitAttr:$previous);
  let assemblyFormat = "$ring (`previous` $previous^)? attr-dict";
}

def Tile_PartOp : Tile_Async<"part"> {
  let summary = "The buffer at a byte offset of the current slot";
  let arguments = (ins I32:$ring, I32Attr:$offset);
  let results = (outs Tile_BufferType:$result);
  let assemblyFormat =
    "$ring `at` $offset attr-dict `:` custom<ShortType>(type($result))";
}

def Tile_BulkLoadOp : Tile_Async<"bulk_load"> {
  let summary = "Has the copy engine load a part of a slot";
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

def Tile_DepositOp : Tile_Async<"deposit"> {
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

def Tile_StartDotOp : Tile_Async<"start_dot", [SameVariadicOperandSize]> {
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

def Tile_AwaitDotsOp : Tile_Async<"await_dots", [AttrSizedOperandSegments]> {
  let summary = "Waits for the started dots, and gives their results";
  let description = [{
    The dots read `buffers` until then. With `earlier`, it waits only for those
    that were started before the last such op.
  }];
  let arguments = (ins Variadic<Tile_TileType>:$tiles,
                       Variadic<Tile_BufferType>:$buffers, UnitAttr:$earlier);
  let results = (outs Variadic<Tile_TileType>:$results);
  let assemblyFormat = "(`earlier` $earlier^)? `(` $tiles `)` `reading` `(` "
    "$buffers `)` attr-dict `:` `(` (`)`) : (type($tiles)^ `)`)? "
    "`(` (`)`) : (type($buffers)^ `)`)? `->` `(` (`)`) : (type($results)^ `)`)?";
}

def Tile_BulkStoreOp : Tile_Async<"bulk_store"> {
  let summary = "A store that each warp hands to the copy engine, in panels";
  let description = [{
    Each warp has `panels` buffers of 2 KiB, and the first warp's start at
    `offset`. All such stores of a kernel share them.
  }];
  let arguments = (ins Tile_TileType:$value, Tile_ViewType:$view,
                       Variadic<I64>:$indices, DenseI32ArrayAttr:$axes,
                       OptionalAttr<I32Attr>:$offset,
                       OptionalAttr<I32Attr>:$panels);
  let assemblyFormat = "$value `,` $view `[` $indices `]` `along` $axes "
    "attr-dict `:` custom<ShortType>(type($value)) `->` "
    "custom<ShortType>(type($view))";
}
