#ifndef TILE_TYPES_TD
#define TILE_TYPES_TD

include "dialect/tile/TileBase.td"

class Tile_Type<string name, string typeMnemonic>
    : TypeDef<Tile_Dialect, name> {
  let mnemonic = typeMnemonic;
  let hasCustomAssemblyFormat = 1;
}

def Tile_SymbolType : Tile_Type<"Symbol", "type"> {
  let summary = "An element type named by a symbol, such as `T`";
  let parameters = (ins "::mlir::StringAttr":$name);
}

def Tile_TileType : Tile_Type<"Tile", "tile"> {
  let summary = "An array of values that one program holds";
  let description = [{
    `tile<ROWS x D x f32>`. An extent is any size expression. It may depend on
    the sizes of the arguments, and need not be a power of two.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::Attribute">:$shape,
                        "::mlir::Type":$elementType,
                        OptionalParameter<"LayoutAttr">:$layout);
}

def Tile_ViewType : Tile_Type<"View", "view"> {
  let summary = "A bounded, strided window on memory";
  let description = [{
    `view<...B x D x T>`. Strides are free, zero and negative ones too. An axis
    written with `...` folds any number of a tensor's axes into one, in
    row-major order. In a host body, `?` is an extent with no name.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::Attribute">:$shape,
                        "::mlir::Type":$elementType, "unsigned":$foldMask);
  let extraClassDeclaration = [{
    unsigned getRank() const { return getShape().size(); }
    bool folds(unsigned axis) const { return (getFoldMask() >> axis) & 1; }
  }];
}

def Tile_BufferType : Tile_Type<"Buffer", "buffer"> {
  let summary = "A tile in shared memory (made by the compiler)";
  let description = [{
    The layout's `registers` stand for the bits of the address, in elements.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::Attribute">:$shape,
                        "::mlir::Type":$elementType, "LayoutAttr":$layout);
}

class Tile_Handle<string name, string typeMnemonic>
    : TypeDef<Tile_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def Tile_RingType : Tile_Handle<"Ring", "ring"> {
  let summary = "A ring of slots in shared memory (made by the compiler)";
}

def Tile_TokenType : Tile_Handle<"Token", "token"> {
  let summary = "A group of dots that have been started (made by the compiler)";
}

#endif
