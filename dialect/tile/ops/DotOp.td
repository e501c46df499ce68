// The matrix product.

def Tile_DotOp : Tile_Op<"dot", [Pure]> {
  let summary = "A matrix product, added to an accumulator";
  let description = [{
    The operands are `M x K` and `K x N` tiles of one float type. The accumulator
    is an `M x N` tile of `f32` or `f64`, whose type the result has. Left out, it
    is zero, and `f32` unless the operands are `f64`. Any extents will do.

    The operands may also be `i8` or `u8`. Their product is exact, or wraps, in `i32`,
    which is then the accumulator's type unless you give one. Any two 8-bit types may be mixed.

    Axes before the last two are a batch, and there is a product for each place in it.
    They broadcast, as in NumPy's `matmul`.

    The product runs on tensor cores, and sums in an order that is fixed for one
    config. Products of `f16` and `bf16` are exact, but tensor cores round their
    sums toward zero. `f32` operands keep `f32` accuracy: each is
    [split](language.md#matrix-products) into three `bf16` parts. `dot tf32`
    ignores their low 13 bits instead, and is faster.

    ```mlir
    %c = dot %a, %b
    %d = dot tf32 %a, %b, %c
    %e = let 2.0 * dot(%a, %b, %d)
    ```
  }];
  let arguments = (ins Tile_TileType:$a, Tile_TileType:$b, Tile_TileType:$acc,
                       UnitAttr:$tf32);
  let results = (outs Tile_TileType:$result);
}
