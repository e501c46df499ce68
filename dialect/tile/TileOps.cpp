//===- TileOps.cpp - The generated part of every op -----------------------===//

#include "dialect/tile/Print.h"
#include "dialect/tile/Verify.h"

using namespace mlir;
using namespace tilewright::tile;

#define GET_OP_CLASSES
#include "dialect/TileOps.cpp.inc"

void TileDialect::registerOps() {
  addOperations<
#define GET_OP_LIST
#include "dialect/TileOps.cpp.inc"
      >();
}
