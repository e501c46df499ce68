tilewright_tablegen(tile/TileOps.td TileDialect.h.inc -gen-dialect-decls -dialect=tile)
tilewright_tablegen(tile/TileOps.td TileDialect.cpp.inc -gen-dialect-defs -dialect=tile)
tilewright_tablegen(tile/TileAttrs.td TileEnums.h.inc -gen-enum-decls)
tilewright_tablegen(tile/TileAttrs.td TileEnums.cpp.inc -gen-enum-defs)
tilewright_tablegen(tile/TileAttrs.td TileAttrs.h.inc -gen-attrdef-decls)
tilewright_tablegen(tile/TileAttrs.td TileAttrs.cpp.inc -gen-attrdef-defs)
tilewright_tablegen(tile/TileTypes.td TileTypes.h.inc -gen-typedef-decls)
tilewright_tablegen(tile/TileTypes.td TileTypes.cpp.inc -gen-typedef-defs)
tilewright_tablegen(tile/TileInterfaces.td TileInterfaces.h.inc -gen-op-interface-decls)
tilewright_tablegen(tile/TileInterfaces.td TileInterfaces.cpp.inc -gen-op-interface-defs)
tilewright_tablegen(tile/TileOps.td TileOps.h.inc -gen-op-decls)
tilewright_tablegen(tile/TileOps.td TileOps.cpp.inc -gen-op-defs)

tilewright_compiler_library(TilewrightDialect
  SOURCES
    tile/Build.cpp ControlSyntax.cpp tile/ops/DotOp.cpp tile/ops/ElementwiseOps.cpp tile/ops/HelperOps.cpp tile/ops/HostOps.cpp
    Expression.cpp Inline.cpp gpu/InternalOps.cpp tile/ops/KernelOp.cpp KernelSyntax.cpp gpu/Layout.cpp
    tile/ops/MemoryOps.cpp tile/ops/ReduceOps.cpp tile/Scalar.cpp tile/ops/ShapeOps.cpp tile/Size.cpp tile/Symbols.cpp
    Source.cpp StatementParser.cpp Syntax.cpp tile/TileDialect.cpp tile/TileOps.cpp tile/TileTypes.cpp
    tile/ops/ValueOps.cpp tile/Verify.cpp
  LINK MLIRIR MLIRParser MLIRSCFDialect MLIRSideEffectInterfaces)

add_subdirectory(interpreter)
