// Ops that move a tile's elements without changing them.

def Tile_BroadcastOp : Tile_Op<"broadcast", [Pure]> {
  let summary = "Repeats a scalar, or a tile along its axes of extent 1";
  let description = [{
    Shapes are matched from the last axis, as in NumPy. The parser adds this op
    wherever operands need it.

    ```mlir
    %wide = broadcast %sum : tile<ROWS x D x f32>
    ```
  }];
  let arguments = (ins Tile_Value:$source);
  let results = (outs Tile_TileType:$result);
  let hasFolder = 1;
}

def Tile_ReshapeOp : Tile_Op<"reshape", [Pure]> {
  let summary = "The same elements in row-major order, in another shape";
  let description = [{
    Both shapes must have the same number of elements whatever the symbols are,
    except that a size may be split as `D / 2 x 2`. If `D` is odd, that drops the
    last element of each row of `D`, and merging the pair into `D` again makes
    that element zero. A tile of one element may become a scalar.

    ```mlir
    %pairs = reshape %v : tile<ROWS x D / 2 x 2 x f32>
    ```
  }];
  let arguments = (ins Tile_Value:$source);
  let results = (outs Tile_Value:$result);
  let hasFolder = 1;
}

def Tile_PermuteOp : Tile_Op<"permute", [Pure]> {
  let summary = "Reorders the axes of a tile or, in a host body, of a view";
  let description = [{
    Axis `i` of the result is axis `order[i]` of the source.

    ```mlir
    %transposed = permute %v [1, 0]
    ```
  }];
  let arguments = (ins AnyTypeOf<[Tile_TileType, Tile_ViewType]>:$source,
                       DenseI32ArrayAttr:$order);
  let results = (outs AnyTypeOf<[Tile_TileType, Tile_ViewType]>:$result);
}

def Tile_SplitOp : Tile_Op<"split", [Pure]> {
  let summary = "Takes a tile apart along its last axis, of extent 2";
  let description = [{
    ```mlir
    %even, %odd = split %pairs
    ```
  }];
  let arguments = (ins Tile_TileType:$source);
  let results = (outs Tile_TileType:$first, Tile_TileType:$second);
}

def Tile_JoinOp : Tile_Op<"join", [Pure]> {
  let summary = "Puts two tiles side by side along a new last axis";
  let description = [{
    ```mlir
    %pairs = join %even, %odd
    ```
  }];
  let arguments = (ins Tile_TileType:$first, Tile_TileType:$second);
  let results = (outs Tile_TileType:$result);
}

def Tile_TakeOp : Tile_Op<"take", [Pure]> {
  let summary = "Picks elements of a tile by tiles of indices";
  let description = [{
    As `gather`, from a tile. An element out of range is zero.

    ```mlir
    %reversed = take %v[%rows, D - 1 - %columns]
    ```
  }];
  let arguments = (ins Tile_TileType:$source, Variadic<Tile_TileType>:$indices);
  let results = (outs Tile_TileType:$result);
}
