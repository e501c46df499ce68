// Ops that only the passes make. They are not part of the language, and may
// change in any release.

class Tile_Internal<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits # [NativeOpTrait<"TileInternal">]> {
  let hasVerifier = 1;
}

def Tile_ConvertOp : Tile_Internal<"convert", [Pure]> {
  let summary = "The same tile in another layout";
  let arguments = (ins Tile_TileType:$source);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = "$source attr-dict `:` custom<ShortType>(type($source)) "
                       "`->` custom<ShortType>(type($result))";
}

def Tile_RelabelOp : Tile_Internal<"relabel", [Pure]> {
  let summary = "The same registers, read as a tile of another shape and layout";
  let arguments = (ins Tile_TileType:$source);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = "$source attr-dict `:` custom<ShortType>(type($source)) "
                       "`->` custom<ShortType>(type($result))";
  let hasVerifier = 0;
}

def Tile_MisalignmentOp : Tile_Internal<"misalignment", [Pure]> {
  let summary = "How many elements an address is past a multiple of `width`";
  let arguments = (ins Tile_ViewType:$view, Variadic<I64>:$indices,
                       I32Attr:$width);
  let results = (outs I64:$result);
  let assemblyFormat = "$view `[` $indices `]` `width` $width attr-dict `:` "
                       "custom<ShortType>(type($view))";
  let hasVerifier = 0;
}

def Tile_ExchangeOp : Tile_Internal<"exchange",
    [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "Element `i` is the source's element `i ^ flip`";
  let arguments = (ins Tile_TileType:$source, I64Attr:$flip);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat =
    "$source `flip` $flip attr-dict `:` custom<ShortType>(type($source))";
  let hasVerifier = 0;
}

def Tile_StageOp : Tile_Internal<"stage"> {
  let summary = "Writes a tile to shared memory, at a byte offset";
  let description = [{
    If the buffer's blocks hold copies where the tile's blocks hold parts, each
    block pushes its part to the others. The buffer is then a mailbox: a fetch
    waits for all of its bytes, and needs no barrier.
  }];
  let arguments = (ins Tile_TileType:$source, OptionalAttr<I32Attr>:$offset);
  let results = (outs Tile_BufferType:$result);
  let assemblyFormat = "$source (`at` $offset^)? attr-dict `:` "
    "custom<ShortType>(type($source)) `->` custom<ShortType>(type($result))";
}

def Tile_FetchOp : Tile_Internal<"fetch"> {
  let summary = "Reads a staged tile, or its elements at row-major `indices`";
  let arguments = (ins Tile_BufferType:$buffer,
                       Optional<Tile_TileType>:$indices);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = "$buffer (`[` $indices^ `:` qualified(type($indices)) `]`)? "
    "attr-dict `:` custom<ShortType>(type($buffer)) `->` "
    "custom<ShortType>(type($result))";
}

def Tile_OpenMailboxesOp : Tile_Internal<"open_mailboxes"> {
  let summary = "Readies the buffers that other blocks push to, and arrives";
  let description = [{
    Like `cluster_arrive`, it is paired with a `cluster_wait`, which has to come
    before the first push. It orders no other memory.
  }];
  let assemblyFormat = "attr-dict";
  let hasVerifier = 0;
}

def Tile_BarrierOp : Tile_Internal<"barrier"> {
  let summary = "Orders the memory accesses of the block's threads";
  let assemblyFormat = "attr-dict";
  let hasVerifier = 0;
}

def Tile_ClusterArriveOp : Tile_Internal<"cluster_arrive"> {
  let summary = "The first half of a barrier across the cluster";
  let assemblyFormat = "attr-dict";
  let hasVerifier = 0;
}

def Tile_ClusterWaitOp : Tile_Internal<"cluster_wait"> {
  let summary = "Waits until every thread of the cluster has arrived";
  let assemblyFormat = "attr-dict";
  let hasVerifier = 0;
}
