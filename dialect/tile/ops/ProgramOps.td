// What an op file holds at its top level, and the ops that go with helpers.

include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"

def Tile_KernelOp : Tile_RegionOp<"op",
    [IsolatedFromAbove, NoTerminator, SingleBlock, Symbol]> {
  let summary = "An op: a kernel with its grid, or a host body";
  let description = [{
    `<...>` lists type symbols, and options: integers that are compiled in. The
    parameters follow, then the outputs after `->`.

    - A view's extent that is a lone symbol binds it; any other is checked.
    - `inout` lets the op write an input. `optional` lets the caller leave a view
      out: it then behaves as if every index were out of range.
    - `reuses %x` lets an output be the very same view as the input `%x`.
    - `zeroed` fills an output with zeros before the body runs, as atomics need. It
      costs a launch, and makes a kernel the private `NAME_kernel` of a host body.
    - `as N` binds a size symbol or an option to an integer parameter, and
      `= 1.0` gives a scalar a default.
    - `tune` lists what the autotuner may choose. `= size` names the default:
      the largest choice that is not above that size.

    With a `grid` of one to three extents, the body is a kernel: it runs once for
    each point of the grid, in any order. Without one, it is a host body, which
    launches other ops. A `private` op is only launched by other ops.

    ```mlir
    tile.op @scale<T in [f32, f16]>(%x: view<N x T>, %by: f32 = 2.0)
        -> (%y: view<N x T> reuses %x)
        tune(BLOCK in [1024, 4096]) grid(cdiv(N, BLOCK)) {
      %at = let program_id(0) * BLOCK
      %v  = load %x[%at] : tile<BLOCK x f32>
      store %v * %by, %y[%at]
    }
    ```
  }];
  let arguments = (ins
    SymbolNameAttr:$sym_name, OptionalAttr<StrAttr>:$sym_visibility,
    TypedArrayAttrBase<Tile_ChoiceAttr, "symbols">:$choices,
    TypedArrayAttrBase<Tile_ChoiceAttr, "tunables">:$tunables,
    TypedArrayAttrBase<Tile_ParamAttr, "parameters">:$params, ArrayAttr:$grid,
    // The passes set the rest.
    OptionalAttr<DictionaryAttr>:$size_facts,
    OptionalAttr<DictionaryAttr>:$view_facts, UnitAttr:$folded_grid,
    OptionalAttr<Tile_TargetAttr>:$target, OptionalAttr<I32Attr>:$warps,
    OptionalAttr<I32Attr>:$cluster, OptionalAttr<I32Attr>:$shared_bytes,
    // Only for a kernel that was written with a dot, whose cluster is `gang`
    // whole programs.
    UnitAttr:$pipelined, OptionalAttr<I32Attr>:$gang,
    OptionalAttr<I32Attr>:$stages);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let hasRegionVerifier = 1;
  let moreDeclarations = [{
    bool isKernel() { return !getGrid().empty(); }
    ParamAttr getParam(unsigned index) {
      return ::llvm::cast<ParamAttr>(getParams()[index]);
    }
    /// The type symbol, option or tunable of this name, or null.
    ChoiceAttr lookupChoice(::mlir::StringAttr name);
    /// The sizes that arguments bind, in order. Options are not among them.
    ::llvm::SmallVector<::mlir::StringAttr> getBoundSizes();
    /// Whether every call's arguments bind `symbol`, a type or a size.
    bool isAlwaysBound(::mlir::StringAttr symbol);
    /// `name`, made unlike every symbol and parameter.
    ::mlir::StringAttr freshName(const ::llvm::Twine &name);
    unsigned getNumInputs();
    ::mlir::Value addInput(ParamAttr param, ::mlir::Type type);
    /// Adds an integer input that binds a size symbol or an option.
    void addSizeInput(::mlir::StringAttr symbol);
    /// A launch passes on no setting, so this adds such an input for every size
    /// and option that only a setting might give.
    void bindSettings();
    /// Takes away the parameters, types and options that nothing uses. A size that
    /// is still needed gets an input of its own.
    void dropUnusedParams();
    void getAsmBlockArgumentNames(::mlir::Region &region,
                                  ::mlir::OpAsmSetValueNameFn setName);
  }];
}

def Tile_FuncOp : Tile_RegionOp<"func",
    [IsolatedFromAbove, SingleBlockImplicitTerminator<"YieldOp">, Symbol]> {
  let summary = "A helper, inlined wherever it is called";
  let description = [{
    Symbols in the parameters' types are bound by each call. Other sizes that the
    body needs are listed in `<...>`, and passed the same way. A helper is
    defined before its first call, and so cannot call itself. One that takes only
    scalars may be called on tiles: it is applied to each element. Its loops must
    have the same bounds for all of them.

    ```mlir
    tile.func @silu(%x: f32) -> f32 {
      yield %x * sigmoid(%x)
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, StrArrayAttr:$sizes,
                       TypeAttrOf<FunctionType>:$signature);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let hasVerifier = 0;
  let hasRegionVerifier = 1;
}

def Tile_CallOp : Tile_Op<"call"> {
  let summary = "Calls a helper";
  let description = [{
    A helper with one result may also be called inside an expression.

    ```mlir
    %low, %high = call @halves<D / 2>(%x)
    %y = mul @silu(%low), %high
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, ArrayAttr:$sizes,
                       Variadic<AnyType>:$args);
  let results = (outs Variadic<Tile_Value>:$results);
}

def Tile_ImportOp : Tile_Op<"import",
    [IsolatedFromAbove, NoTerminator, SingleBlock, SymbolTable]> {
  let summary = "Brings in the helpers and ops of another file";
  let description = [{
    The file is looked up beside this one, then in the op library, and is read
    only once. Its ops may be launched, but are not public.

    ```mlir
    tile.import "copy.mlir"
    ```
  }];
  let arguments = (ins StrAttr:$path);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let hasVerifier = 0;
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator, ReturnLike,
    ParentOneOf<["FuncOp", "ReduceOp", "ScanOp"]>]> {
  let summary = "Gives the results of a helper, combiner, loop or condition";
  let arguments = (ins Variadic<Tile_Value>:$values);
  let builders = [OpBuilder<(ins), [{ /* no values */ }]>];
  let hasVerifier = 0;
}
