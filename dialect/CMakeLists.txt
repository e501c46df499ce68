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
    gpu/AsyncOps.cpp gpu/InternalOps.cpp gpu/Layout.cpp
    tile/Build.cpp tile/Print.cpp tile/Reshape.cpp tile/Scalar.cpp tile/Size.cpp
    tile/Symbols.cpp tile/TileDialect.cpp tile/TileOps.cpp tile/TileTypes.cpp
    tile/Verify.cpp
    tile/ops/DotOp.cpp tile/ops/ElementwiseOps.cpp tile/ops/HelperOps.cpp
    tile/ops/HostOps.cpp tile/ops/KernelOp.cpp tile/ops/MemoryOps.cpp
    tile/ops/PtxOp.cpp tile/ops/ReduceOps.cpp tile/ops/ShapeOps.cpp tile/ops/SortOp.cpp
    tile/ops/Signature.cpp tile/ops/ValueOps.cpp
  LINK MLIRIR MLIRSCFDialect MLIRSideEffectInterfaces)

add_subdirectory(interpreter)
