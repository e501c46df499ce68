// Ops of host bodies, which also have scalar arithmetic, `check`, `dim`,
// `present`, `permute`, and `for` and `if` without results.

def Tile_ScratchOp : Tile_Op<"scratch"> {
  let summary = "Dense, uninitialized memory that lasts to the end of its block";
  let description = [{
    ```mlir
    %partial = scratch : view<cdiv(B, 8) x f32>
    ```
  }];
  let results = (outs Res<Tile_ViewType, "the memory", [MemAlloc]>:$result);
}

def Tile_SliceOp : Tile_Op<"slice", [Pure]> {
  let summary = "A part of a view along one axis";
  let description = [{
    Whatever of the range lies outside the view is cut off.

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
    default, and a view of rank 0 may stand for a scalar.

    ```mlir
    launch @scale(%x, 0.5) -> (%y)
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$args,
                       DenseBoolArrayAttr:$given, I32Attr:$num_inputs);
}
