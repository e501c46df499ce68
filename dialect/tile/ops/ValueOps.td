// Ops that make values from nothing, and ops that report on values.

def Tile_NumberAttr : Attr<
    CPred<"::llvm::isa<::mlir::IntegerAttr, ::mlir::FloatAttr>($_self)">,
    "a number"> {
  let returnType = "::mlir::Attribute";
  let convertFromStorage = "$_self";
}

def Tile_ConstantOp : Tile_Op<"constant", [Pure, ConstantLike]> {
  let summary = "A scalar constant";
  let description = [{
    Rarely written, since any operand may be a number, `true`, `false`, `inf` or
    `nan`. A float has a point or an exponent: `.5`, `1e-5`.

    ```mlir
    %half = constant 0.5 : f32
    ```
  }];
  let arguments = (ins Tile_NumberAttr:$value);
  let results = (outs Tile_Scalar:$result);
  let hasFolder = 1;
}

def Tile_SizeOp : Tile_Op<"size", [Pure]> {
  let summary = "The value of a size expression";
  let description = [{
    A size expression has symbols, integers, `+ - * /`, `rem`, `cdiv`, `min` and
    `max`, with the meaning of those ops on `i64`. Any operand may be one.

    ```mlir
    %chunks = size cdiv(D, 1024)
    ```
  }];
  let arguments = (ins AnyAttr:$value);
  let results = (outs I64:$result);
  let hasFolder = 1;
}

def Tile_ProgramIdOp : Tile_Op<"program_id", [Pure]> {
  let summary = "This program's place along one axis of the grid";
  let description = [{
    ```mlir
    %row = program_id 0
    ```
  }];
  let arguments = (ins I32Attr:$axis);
  let results = (outs I64:$result);
}

def Tile_DimOp : Tile_Op<"dim", [Pure]> {
  let summary = "A view's extent along one axis";
  let description = [{
    ```mlir
    %rows = dim %x, 0
    ```
  }];
  let arguments = (ins Tile_ViewType:$view, I32Attr:$axis);
  let results = (outs I64:$result);
}

def Tile_PresentOp : Tile_Op<"present", [Pure]> {
  let summary = "Whether the caller gave an optional view";
  let description = [{
    A kernel is compiled apart for each answer, so the question costs nothing.

    ```mlir
    %weighted = present %weight
    ```
  }];
  let arguments = (ins Tile_ViewType:$view);
  let results = (outs I1:$result);
  let hasVerifier = 0;
}

def Tile_BitsOp : Tile_Op<"bits", [Pure]> {
  let summary = "The width of a view's element type, in bits";
  let description = [{
    Like `present`, it is known at compile time.

    ```mlir
    %narrow = eq bits(%x), 16
    ```
  }];
  let arguments = (ins Tile_ViewType:$view);
  let results = (outs I64:$result);
  let hasVerifier = 0;
}

def Tile_IotaOp : Tile_Op<"iota", [Pure]> {
  let summary = "A tile of each element's own index along one axis";
  let description = [{
    The axis is the last, unless `along` names another.

    ```mlir
    %columns = iota : tile<D x i64>
    %rows    = iota along 0 : tile<ROWS x 1 x i64>
    ```
  }];
  let arguments = (ins I32Attr:$axis);
  let results = (outs Tile_TileType:$result);
}

def Tile_CheckOp : Tile_Op<"check"> {
  let summary = "Reports an error unless a condition holds";
  let description = [{
    In a host body the call stops there, and further operands fill the message's
    `{}`. In a kernel every element of the condition must hold; if one does not,
    the kernel runs on, and the host raises the message when it next looks.

    ```mlir
    check (%label >= 0) & (%label < V), "a label is out of range"
    ```
  }];
  let arguments = (ins Tile_Value:$condition, StrAttr:$message,
                       Variadic<Tile_Scalar>:$args);
}

def Tile_PrintOp : Tile_Op<"print"> {
  let summary = "Prints a value, for debugging";
  let description = [{
    One line for each element, in no fixed order: the program, the label, the
    element's coordinates and its value. `where` picks some of the elements.

    ```mlir
    print "sum", %sum
    ```
  }];
  let arguments = (ins StrAttr:$label, Tile_Value:$value,
                       Optional<Tile_Value>:$mask);
}
