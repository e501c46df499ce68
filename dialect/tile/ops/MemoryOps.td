// Ops that read and write views. An element is out of range if any of its
// indices is negative or not below the view's extent. Such an element, like one
// that `where` leaves out, touches no memory. One program's accesses take
// effect in the order written; those of different programs are not ordered.

class Tile_Access<string mnemonic, string data>
    : Tile_Op<mnemonic, [AttrSizedOperandSegments, Tile_AccessInterface]> {
  let extraClassDeclaration =
    "::mlir::Value getData() { return get" # data # "(); }";
}

defvar ReadView = Arg<Tile_ViewType, "the view", [MemRead]>;
defvar WrittenView = Arg<Tile_ViewType, "the view", [MemWrite]>;

// Set only by `tile-align-rows`: element `i` of the tile stands for element
// `i - rotation` of the row, modulo the tile's extent.
defvar Rotation = Optional<I64>;

def Tile_LoadOp : Tile_Access<"load", "Result"> {
  let summary = "Reads a tile from a view";
  let description = [{
    The offsets, in elements, place the tile's first element. The tile's axes
    run along the view's last axes, unless `along` names others. Elements that
    are out of range or left out get the `pad` value, 0 by default, which has
    the view's element type. If the type after `:` has another element type, the
    result is cast to it. A tile with more axes than the view, or than `along`
    names, has its last axes of extent 1 left out.

    ```mlir
    %v      = load %x[%row, 0] pad -inf : tile<ROWS x D x f32>
    %column = load %x[0, 3] along [0] : tile<B x f32>
    %first  = load %x[0, 0] : f32
    ```
  }];
  let arguments = (ins ReadView:$view, Variadic<I64>:$indices,
                       DenseI32ArrayAttr:$axes, Tile_Scalar:$pad,
                       Optional<Tile_Value>:$mask, Rotation:$rotation);
  let results = (outs Tile_Value:$result);
}

def Tile_StoreOp : Tile_Access<"store", "Value"> {
  let summary = "Writes a tile to a view";
  let description = [{
    The tile is placed as by `load`, and cast to the view's element type.

    ```mlir
    store %v, %y[%row, 0] where %v > 0.0
    ```
  }];
  let arguments = (ins Tile_Value:$value, WrittenView:$view,
                       Variadic<I64>:$indices, DenseI32ArrayAttr:$axes,
                       Optional<Tile_Value>:$mask, Rotation:$rotation);
}

def Tile_GatherOp : Tile_Access<"gather", "Result"> {
  let summary = "Reads the elements that tiles of indices name";
  let description = [{
    The indices are broadcast to one shape, which the result has. `pad`, `where`
    and the optional type are as for `load`.

    An index names one element. With `:` after it, it is an offset, as a load's is:
    it runs along the tile's axis that is as far from the last. `:` alone is `0:`.
    The same holds for `scatter` and `atomic`.

    ```mlir
    %picked = gather %x[%rows, %labels] : tile<ROWS x 1 x f32>
    %whole  = gather %x[%labels, :] : tile<ROWS x D x f32>
    ```
  }];
  let arguments = (ins ReadView:$view, Variadic<Tile_Value>:$indices,
                       Tile_Scalar:$pad, Optional<Tile_Value>:$mask);
  let results = (outs Tile_Value:$result);
}

def Tile_ScatterOp : Tile_Access<"scatter", "Value"> {
  let summary = "Writes the elements that tiles of indices name";
  let description = [{
    Of several values for one element, any one may be kept.

    ```mlir
    scatter %v, %y[%rows, D - 1 - %columns]
    ```
  }];
  let arguments = (ins Tile_Value:$value, WrittenView:$view,
                       Variadic<Tile_Value>:$indices,
                       Optional<Tile_Value>:$mask);
}

def Tile_AtomicOp : Tile_Access<"atomic", "Value"> {
  let summary = "Updates elements of a view, each as one indivisible step";
  let description = [{
    `add`, `min`, `max` and `exchange` take integers and floats of 16 bits or more, and
    `and`, `or` and `xor` such integers. `cas`, compare-and-swap, writes its second
    operand only where the element has the very bits of its first.

    The result, which need not be named, is each element's earlier value, or 0 where
    out of range. Updates come in no fixed order, and do not order other accesses, so
    they cannot make a lock. An `f32` sum flushes subnormals to zero, and a 16-bit sum
    rounds at every step.

    ```mlir
    atomic add 1, %counts[%labels]
    atomic max %v, %y[%row:, :]
    %owner = atomic cas -1, %rows, %counts[%labels]
    ```
  }];
  let arguments = (ins Tile_AtomicKind:$kind, Tile_Value:$value,
                       Arg<Tile_ViewType, "the view", [MemRead, MemWrite]>:$view,
                       Variadic<Tile_Value>:$indices,
                       Optional<Tile_Value>:$mask, Optional<Tile_Value>:$expected);
  let results = (outs Tile_Value:$result);
}
