def Tile_SortOp : Tile_Op<"sort", [Pure]> {
  let summary = "Orders the elements along an axis, and says where each was";
  let description = [{
    The second result, of `i64`, has the position that each element came from.
    Equal elements keep their order, and NaN counts as the largest, as in PyTorch's
    stable sort. -0 and +0 are equal, so the first result may have them in either
    order. It does not keep a NaN's sign or payload. The axis is the last, unless
    `along` names another.

    `top_k` gives only the first K of a descending sort, or with `smallest` of an
    ascending one. K is a size; if the axis is shorter, both results end in zeros.
    `top_k` takes an axis of any length, while a whole sort must fit on the chip.

    Inside an expression, `sort(...)` and `top_k(...)` give the elements, and
    `argsort(...)` the positions.

    ```mlir
    %sorted, %from = sort %v along 1 descending
    %best, %at     = top_k %v, 8 along 1
    %order         = argsort(%v along 0)
    ```
  }];
  let arguments = (ins Tile_TileType:$source, I32Attr:$axis,
                       UnitAttr:$descending);
  let results = (outs Tile_TileType:$values, Tile_TileType:$positions);
}
