// Ops of host bodies, which also have scalar arithmetic, `check`, `dim`,
// `present`, `permute`, and `for` and `if` without results.

def Tile_ScratchOp : Tile_Op<"scratch"> {
  let summary = "Dense, uninitialized memory that lasts to the end of its block";
  let description = [{
    With `zeroed`, a kernel is launched to fill it with zeros. With `where`, it is left
    out unless the condition holds, as an optional view may be.

    ```mlir
    %partial = scratch : view<cdiv(B, 8) x f32>
    %totals  = scratch zeroed : view<256 x i32>
    %extra   = scratch where B > 8 : view<B x f32>
    ```
  }];
  let arguments = (ins Optional<I1>:$condition);
  let results = (outs Res<Tile_ViewType, "the memory", [MemAlloc]>:$result);
}

def Tile_ScratchLimitOp : Tile_Op<"scratch_limit"> {
  let summary = "Keeps the compiler's own scratch within so many bytes";
  let description = [{
    To the end of its block, an [alternative](runtime.md#alternatives) runs only if its
    scratch fits in that, beside all that is taken from here on. Scratch that op files
    ask for is never refused.

    ```mlir
    scratch_limit 1 << 30
    ```
  }];
  let arguments = (ins I64:$bytes);
  let hasVerifier = 0;
}

def Tile_SliceOp : Tile_Op<"slice", [Pure]> {
  let summary = "A part of a view or a tile along one axis";
  let description = [{
    Whatever of the range lies outside the view is cut off. A kernel may slice and
    `permute` its views too, and a helper takes the result as a `view<? x D x T>`.

    A slice of a tile is a `take`, and keeps its size, with zeros outside the tile. If
    its start is a size too, write it as a subscript: `%v[:, 2:6]`, `%v[:, ::2]`.

    ```mlir
    %chunk = slice %x along 0 from %start size 4096
    ```
  }];
  let arguments = (ins Tile_ViewType:$source, I32Attr:$axis, I64:$start,
                       I64:$size);
  let results = (outs Tile_ViewType:$result);
}

def Tile_LaunchOp : Tile_Op<"launch"> {
  let summary = "Runs an op that is defined earlier";
  let description = [{
    Its symbols are bound from these arguments, as in a call from outside.
    Launches run in order. `none` leaves out an optional view or a scalar with a
    default, and a view of rank 0 may stand for a scalar. Arguments may be named,
    and those that can be left out need not be written.

    ```mlir
    launch @scale(%x, 0.5) -> (%y)
    launch @scale(%x, by = 0.5) -> (%y)
    ```

    With `gradient`, it runs the op's [derived backward](gradients.md#in-an-op-file).

    ```mlir
    launch gradient @scale(%x, 0.5, d_b = %x) -> (d_a = %y)
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$args,
                       DenseBoolArrayAttr:$given, I32Attr:$num_inputs,
                       UnitAttr:$gradient);
}
