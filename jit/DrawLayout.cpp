//===- DrawLayout.cpp - A tile's layout as SVG ----------------------------===//

#include "dialect/gpu/Layout.h"
#include "dialect/tile/Size.h"
#include "jit/Explain.h"
#include "passes/Passes.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tilewright::tile;
using llvm::formatv;

namespace tilewright::jit {

/// The most rows and columns that are drawn, and the pixels of a cell.
static constexpr int64_t kMostCells = 64, kCell = 18, kHeading = 44;

static Value largestTileOn(KernelOp kernel, StringRef path, unsigned line) {
  Value largest;
  for (Operation *op : collect(kernel)) {
    auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
    // A relabel is part of a reduction's steps, and has no shape of the
    // author's.
    if (!place || place.getFilename() != path || place.getLine() != line ||
        isa<RelabelOp>(op))
      continue;
    for (Value tile : op->getResults())
      if (isa<TileType>(tile.getType()) &&
          (!largest ||
           elementCount(shapeOf(tile)) >= elementCount(shapeOf(largest))))
        largest = tile;
  }
  return largest;
}

std::string drawLayout(KernelOp kernel, StringRef path, unsigned line) {
  Value tile = largestTileOn(kernel, path, line);
  if (!tile)
    return "";
  Layout layout = Layout::of(tile);
  SmallVector<int64_t, 4> shape = staticShape(shapeOf(tile));
  int64_t count = elementCount(shapeOf(tile));
  // A lone row is wrapped; of anything else, the top left corner is drawn.
  int64_t pitch =
      count == shape.back() ? std::min(count, kMostCells) : shape.back();
  int64_t rows = std::min(count / pitch, kMostCells),
          columns = std::min(pitch, kMostCells);

  std::string svg =
      formatv("<svg xmlns='http://www.w3.org/2000/svg' width='{0}' "
              "height='{1}' font-family='sans-serif' font-size='9'>\n"
              "<rect width='100%' height='100%' fill='white'/>\n"
              "<text x='2' y='16' font-size='13'>{2:$[ x ]} x {3}: {4} of {5} "
              "elements; each thread holds {6}</text>\n"
              "<text x='2' y='34' font-size='13'>A number is a lane, and a "
              "colour a warp.</text>\n",
              std::max<int64_t>(columns * kCell, 480), kHeading + rows * kCell,
              llvm::make_range(shape.begin(), shape.end()), elementOf(tile),
              rows * columns, count, layout.numRegisters());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      Place place = layout.locate(row * pitch + column);
      int64_t x = column * kCell, y = kHeading + row * kCell,
              warp = place.block << layout.warps.size() | place.warp;
      svg += formatv(
          "<g><title>element {0}: block {1}, warp {2}, lane {3}, register "
          "{4}</title>"
          "<rect x='{5}' y='{6}' width='{7}' height='{7}' "
          "fill='hsl({8},70%,{9}%)' stroke='white'/>"
          "<text x='{10}' y='{11}' text-anchor='middle'>{3}</text></g>\n",
          row * pitch + column, place.block, place.warp, place.lane, place.reg,
          x, y, kCell, (210 + warp * 137) % 360, place.lane % 2 ? 72 : 84,
          x + kCell / 2, y + kCell * 2 / 3);
    }
  }
  return svg + "</svg>\n";
}

} // namespace tilewright::jit
