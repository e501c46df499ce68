#ifndef TILE_ATTRS_TD
#define TILE_ATTRS_TD

include "dialect/tile/TileBase.td"
include "mlir/IR/EnumAttr.td"

class Tile_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::tilewright::tile";
}

def Tile_SizeKind : Tile_Enum<"SizeKind", "size operator", [
  I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Sub", 1, "sub">,
  I32EnumAttrCase<"Mul", 2, "mul">, I32EnumAttrCase<"Div", 3, "div">,
  I32EnumAttrCase<"Rem", 4, "rem">, I32EnumAttrCase<"CeilDiv", 5, "cdiv">,
  I32EnumAttrCase<"Min", 6, "min">, I32EnumAttrCase<"Max", 7, "max">]>;

def Tile_Role : Tile_Enum<"Role", "what an op does with a parameter", [
  I32EnumAttrCase<"In", 0, "in">, I32EnumAttrCase<"InOut", 1, "inout">,
  I32EnumAttrCase<"Out", 2, "out">]>;

def Tile_AtomicKind : Tile_Enum<"AtomicKind", "atomic update", [
  I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Min", 1, "min">,
  I32EnumAttrCase<"Max", 2, "max">, I32EnumAttrCase<"And", 3, "and">,
  I32EnumAttrCase<"Or", 4, "or">, I32EnumAttrCase<"Xor", 5, "xor">,
  I32EnumAttrCase<"Exchange", 6, "exchange">,
  I32EnumAttrCase<"CompareAndSwap", 7, "cas">]>;

class Tile_Attr<string name, string attrMnemonic>
    : AttrDef<Tile_Dialect, name> {
  let mnemonic = attrMnemonic;
}

class Tile_List<string type> : ArrayRefParameter<type> {
  let parser = "parseList<" # type # ">($_parser)";
  let printer = "printList($_printer, $_self)";
}

def Tile_SizeSymbolAttr : Tile_Attr<"SizeSymbol", "symbol"> {
  let summary = "A named size";
  let parameters = (ins "::mlir::StringAttr":$name);
  let assemblyFormat = "`<` $name `>`";
}

def Tile_SizeExprAttr : Tile_Attr<"SizeExpr", "size"> {
  let summary = "An operator applied to two sizes";
  let parameters = (ins EnumParameter<Tile_SizeKind>:$kind,
                        "::mlir::Attribute":$lhs, "::mlir::Attribute":$rhs);
  let hasCustomAssemblyFormat = 1;
}

def Tile_ChoiceAttr : Tile_Attr<"Choice", "choice"> {
  let summary = "A symbol that takes one of a list of types or integers";
  let description = [{
    A tunable's default is the largest choice that is not above `preferred`,
    or else the smallest; with no `preferred`, it is the first.
  }];
  let parameters = (ins "::mlir::StringAttr":$name, "::mlir::ArrayAttr":$values,
                        OptionalParameter<"::mlir::Attribute">:$preferred);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Tile_ParamAttr : Tile_Attr<"Param", "parameter"> {
  let summary = "What a signature says of a parameter, besides its type";
  let parameters = (ins "::mlir::StringAttr":$name,
                        EnumParameter<Tile_Role>:$role, "bool":$optional,
                        OptionalParameter<"::mlir::StringAttr">:$reuses,
                        OptionalParameter<"::mlir::StringAttr">:$binds,
                        OptionalParameter<"::mlir::Attribute">:$defaultValue);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Tile_RangeAttr : Tile_Attr<"Range", "range"> {
  let summary = "A size lies in [min, max] and is a multiple of `divisor`";
  let parameters = (ins "int64_t":$min, "int64_t":$max, "int64_t":$divisor);
  let assemblyFormat = "`<` $min `to` $max `by` $divisor `>`";
}

def Tile_StridesAttr : Tile_Attr<"Strides", "strides"> {
  let summary = "What a variant may assume of one axis of a view";
  let description = [{
    The axis has `levels` pairs of size and stride. If `unit`, the innermost
    stride is 1. `divisor` divides every other stride and, if there are several
    levels and `unit` holds, the innermost size.
  }];
  let parameters = (ins DefaultValuedParameter<"int", "1">:$levels,
                        DefaultValuedParameter<"bool", "false">:$unit,
                        "int64_t":$divisor);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Tile_ViewFactsAttr : Tile_Attr<"ViewFacts", "view_facts"> {
  let summary = "What a variant may assume of a view";
  let parameters = (ins "int":$alignment, Tile_List<"StridesAttr">:$axes,
                        DefaultValuedParameter<"bool", "false">:$reused,
                        DefaultValuedParameter<"bool", "false">:$mappable);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Tile_TargetAttr : Tile_Attr<"Target", "target"> {
  let summary = "An architecture, and the limits that a kernel must keep";
  let parameters = (ins StringRefParameter<>:$arch, "int":$shared,
                        "int":$cluster);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Tile_LayoutAttr : Tile_Attr<"Layout", "layout"> {
  let summary = "Where each element of a tile lives";
  let description = [{
    For each bit of the register, lane, warp and block numbers, the row-major
    index of the element that the bit selects. See `dialect/gpu/Layout.h`.
  }];
  let parameters = (ins Tile_List<"int64_t">:$registers,
                        Tile_List<"int64_t">:$lanes,
                        Tile_List<"int64_t">:$warps,
                        Tile_List<"int64_t">:$blocks);
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif
