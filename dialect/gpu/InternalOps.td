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

def Tile_AfterOp : Tile_Elementwise<"after", "After", 2,
    "`a`, but nothing that uses it starts before `b` is known",
    [NativeOpTrait<"TileInternal">]>;

def Tile_MisalignmentOp : Tile_Internal<"misalignment", [Pure]> {
  let summary = "How many elements an address is past a multiple of `width`";
  let arguments = (ins Tile_ViewType:$view, Variadic<I64>:$indices,
                       I32Attr:$width);
  let results = (outs I64:$result);
  let assemblyFormat = "$view `[` $indices `]` `width` $width attr-dict `:` "
                       "custom<ShortType>(type($view))";
  let hasVerifier = 0;
}

def Tile_MappableOp : Tile_Internal<"mappable", [Pure]> {
  let summary = "In a host body: whether TMA can read a view";
  let arguments = (ins Tile_ViewType:$view);
  let results = (outs I1:$result);
  let assemblyFormat = "$view attr-dict `:` custom<ShortType>(type($view))";
  let hasVerifier = 0;
}

def Tile_StrideOp : Tile_Internal<"stride", [Pure]> {
  let summary = "In a host body: the least distance between elements along an axis";
  let arguments = (ins Tile_ViewType:$view, I32Attr:$axis);
  let results = (outs I64:$result);
  let assemblyFormat = "$view `along` $axis attr-dict `:` "
                       "custom<ShortType>(type($view))";
  let hasVerifier = 0;
}

def Tile_ExchangeOp : Tile_Internal<"exchange", [Pure]> {
  let summary = "A take whose row-major indices are linear in the position's bits";
  let description = [{
    Element `i` is the source's element `flip ^ bases[0] ^ bases[3] ^ ...`, with a
    basis for each bit that is set in `i`. It needs no more than a shuffle.
  }];
  let arguments = (ins Tile_TileType:$source, DenseI32ArrayAttr:$bases,
                       I32Attr:$flip);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = "$source $bases `flip` $flip attr-dict `:` "
    "custom<ShortType>(type($source)) `->` custom<ShortType>(type($result))";
  let hasVerifier = 0;
}

def Tile_SortKeysOp : Tile_Internal<"sort_keys", [Pure]> {
  let summary = "The least keys along an axis, in ascending order";
  let description = [{
    A key has an integer from each tile, the most significant first. The results
    have as many keys as their type has room for.
  }];
  let arguments = (ins Variadic<Tile_TileType>:$keys, I32Attr:$axis);
  let results = (outs Variadic<Tile_TileType>:$results);
  let assemblyFormat = "$keys `along` $axis attr-dict `:` "
    "functional-type($keys, $results)";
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
