#ifndef TILE_OPS_TD
#define TILE_OPS_TD

include "dialect/tile/TileAttrs.td"
include "dialect/tile/TileInterfaces.td"
include "dialect/tile/TileTypes.td"

include "dialect/tile/ops/DotOp.td"
include "dialect/tile/ops/ElementwiseOps.td"
include "dialect/tile/ops/HostOps.td"
include "dialect/gpu/InternalOps.td"
include "dialect/tile/ops/MemoryOps.td"
include "dialect/tile/ops/ProgramOps.td"
include "dialect/tile/ops/ReduceOps.td"
include "dialect/tile/ops/ShapeOps.td"
include "dialect/tile/ops/SortOp.td"
include "dialect/tile/ops/ValueOps.td"

include "dialect/gpu/AsyncOps.td"

#endif
