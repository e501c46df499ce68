#ifndef TILE_BASE_TD
#define TILE_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tilewright::tile";
  let summary = "GPU ops written over tiles and bounded views";
  let description = [{
    An op file holds `tile.op`s. Inside one, the `tile.` prefix and all operand
    types are left out, and any operand may be an expression: numbers, size
    symbols, values, operators, and calls of ops and helpers. The
    parser expands these to plain ops, with a `broadcast` wherever shapes differ
    as NumPy allows. Numbers and sizes take the element type of what they meet;
    values are never converted without a `cast`.
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = [{
  private:
    void registerTypesAndAttributes();
    void registerOps();

  public:
  }];
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits> {
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  code moreDefinitions = "";
  let extraClassDefinition = [{
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser &parser,
                                         ::mlir::OperationState &) {
      return leaveToFrontEnd(parser);
    }
  }] # moreDefinitions;
}

// An op whose regions leave out the `tile.` prefix.
class Tile_RegionOp<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [OpAsmOpInterface]> {
  code moreDeclarations = "";
  let extraClassDeclaration = [{
    static ::llvm::StringRef getDefaultDialect() { return "tile"; }
  }] # moreDeclarations;
}

def Tile_Value : Type<CPred<"::tilewright::tile::isValueType($_self)">,
                      "a tile or a scalar">;
def Tile_Scalar : Type<CPred<"::tilewright::tile::isScalarType($_self)">,
                       "a scalar">;

#endif
