#ifndef TILE_INTERFACES_TD
#define TILE_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Tile_ElementwiseInterface : OpInterface<"ElementwiseOp"> {
  let cppNamespace = "::tilewright::tile";
  let description = "An op that computes each element on its own.";
  let methods = [
    StaticInterfaceMethod<"", "::tilewright::tile::ElementwiseKind", "getKind">,
    StaticInterfaceMethod<"", "unsigned", "getArity">];
}

def Tile_AccessInterface : OpInterface<"AccessOp"> {
  let cppNamespace = "::tilewright::tile";
  let description = "An op that reads or writes a view.";
  let methods = [
    InterfaceMethod<"", "::mlir::TypedValue<ViewType>", "getView">,
    InterfaceMethod<"One for each axis of the view: scalar offsets for load "
                    "and store, and tiles otherwise.",
                    "::mlir::OperandRange", "getIndices">,
    InterfaceMethod<"Null if there is none.", "::mlir::Value", "getMask">,
    InterfaceMethod<"", "::mlir::MutableOperandRange", "getMaskMutable">,
    InterfaceMethod<"The tile or scalar that is read or written.",
                    "::mlir::Value", "getData">];
}

#endif
