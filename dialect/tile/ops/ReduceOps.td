// Ops that combine a tile's elements along an axis.

class Tile_Combining<string mnemonic> : Tile_RegionOp<mnemonic,
    [Pure, SameVariadicOperandSize, SingleBlock]> {
  dag common = (ins Variadic<Tile_TileType>:$inputs,
                    Variadic<Tile_Scalar>:$inits, I32Attr:$axis);
  let results = (outs Variadic<Tile_TileType>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let hasVerifier = 0;
  let hasRegionVerifier = 1;
}

def Tile_ReduceOp : Tile_Combining<"reduce"> {
  let summary = "Combines the elements along an axis into one";
  let description = [{
    The axis stays, with extent 1, so the result broadcasts against the input.
    `along [0, 1]` takes several axes; with no `along`, all are reduced, to a
    scalar. The kind is `add`, `mul`, `min`, `max`, `and`, `or` or `xor`. A negative
    axis counts from the last. Inside an expression, write `reduce add(%v)` or
    `reduce add(%v along 1)`.

    In place of a kind, a combiner reduces several tiles together. It takes two
    groups of scalars and yields one, using only elementwise ops. It must be
    associative and commutative, and `init` must be its identity: the order, and
    so the rounding, is the compiler's choice, fixed for one config.

    ```mlir
    %sum = reduce add %v along 1
    %best, %at = reduce %v, %columns along 1 init(-inf, D) (%a, %i, %b, %j) {
      // NaN counts as the largest, and of equals the first is kept.
      %tied  = (%a == %b) | ((%a != %a) & (%b != %b))
      %first = select %tied, %i < %j, (%a > %b) | (%a != %a)
      yield select(%first, %a, %b), select(%first, %i, %j)
    }
    ```
  }];
  let arguments = common;
}

def Tile_ScanOp : Tile_Combining<"scan"> {
  let summary = "Combines each element with all before it along an axis";
  let description = [{
    Written as `reduce` is, with one axis. The combiner need not be commutative:
    its first group is what comes earlier in the scan. `reverse` scans from the
    far end.

    ```mlir
    %running = scan add %v along 1
    ```
  }];
  let arguments = !con(common, (ins UnitAttr:$reverse));
}
