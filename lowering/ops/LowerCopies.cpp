//===- LowerCopies.cpp - Copies between views and shared panels -----------===//

#include "dialect/tile/Size.h"
#include "lowering/nvptx/AsyncInstructions.h"
#include "lowering/ops/Addressing.h"
#include "lowering/ops/SharedTile.h"
#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Notes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

static constexpr int64_t kLongestBox = 256;

namespace {
/// A view as the copy engine sees it, from a tile's first element.
class MappedView {
public:
  /// `axes` are those of a load or store of this `shape`, which is contiguous
  /// along the last. One copy moves `width` elements of so many `lines`.
  MappedView(KernelLowering &k, Value view, ValueRange indices,
             ArrayRef<int32_t> axes, ArrayRef<int64_t> shape, int64_t width,
             int64_t lines, bool typed = false)
      : b(k.b), lineExtents(llvm::reverse(shape.drop_back())) {
    rt::TensorMap map = {
        static_cast<int>(cast<BlockArgument>(view).getArgNumber()),
        {axes.rbegin(), axes.rend()},
        {static_cast<int>(width)},
        typed};
    for (int64_t extent : lineExtents)
      lines /= map.box.emplace_back(std::min(lines, extent));
    for (int axis : llvm::reverse(llvm::seq(static_cast<int>(indices.size()))))
      if (!llvm::is_contained(axes, axis))
        map.axes.push_back(axis);
    map.box.resize(indices.size(), 1);
    for (int axis : map.axes)
      origin.coordinates.push_back(
          clamp(k.scalarOf(indices[axis]), k.facts[indices[axis]]));

    std::vector<rt::TensorMap> &maps = k.code.tensorMaps;
    auto index = static_cast<int>(llvm::find(maps, map) - maps.begin());
    if (index == std::ssize(maps))
      maps.push_back(map);
    origin.map = b.pure<LLVM::PtrToIntOp>(
        b.getI64Type(), k.param({rt::KernelParam::Kind::TensorMap, index},
                                LLVM::LLVMPointerType::get(b.getContext())));
  }

  Box at(Value along, Value line) const {
    Box box = origin;
    box.coordinates[0] = b.add(box.coordinates[0], along);
    for (auto [number, extent] : llvm::enumerate(lineExtents)) {
      Value &coordinate = box.coordinates[number + 1];
      if (number + 1 == lineExtents.size()) {
        coordinate = b.add(coordinate, line);
        break;
      }
      coordinate = b.add(coordinate, b.bitAnd(line, b.i32(extent - 1)));
      line = b.pure<arith::ShRUIOp>(line, b.i32(llvm::Log2_64(extent)));
    }
    return box;
  }

private:
  /// A tile that starts this far out is wholly out of range, as it was before.
  Value clamp(Value index, const Facts &known) {
    if (known.min < -rt::kMaxMappedExtent)
      index = b.max(index, b.i64(-rt::kMaxMappedExtent));
    if (known.max > rt::kMaxMappedExtent)
      index = b.min(index, b.i64(rt::kMaxMappedExtent));
    return b.narrow(index);
  }

  ThreadBuilder &b;
  /// The tile's other axes, the innermost first.
  SmallVector<int64_t> lineExtents;
  Box origin;
};
} // namespace

void lowerBulkLoad(KernelLowering &k, BulkLoadOp op) {
  ThreadBuilder &b = k.b;
  Panels panels = Panels::of(op.getBuffer());
  int blocks = op.getMulticast() ? k.code.config.cluster : 1;
  auto [count, lines] = panels.holders(notedNumber(op, kColumns));
  int64_t share = lines / blocks, each = std::min(share, kLongestBox);
  SmallVector<int32_t> axes(op.getAxes());
  SmallVector<int64_t, 4> shape = staticShape(shapeOf(op.getBuffer()));
  if (op.getShapeAttr())
    shape = llvm::to_vector<4>(op.getShapeAttr().asArrayRef());
  if (panels.contiguous == 0) {
    std::ranges::reverse(axes);
    std::ranges::reverse(shape);
  }
  MappedView view(k, op.getView(), op.getIndices(), axes, shape, panels.width,
                  each);
  Value counter = fullCounter(
      k,
      op.getBuffer().getDefiningOp<PartOp>().getRing().getDefiningOp<RingOp>());
  Value firstLine = blocks > 1 ? b.mul(k.gangRank, b.i32(share)) : b.i32(0);
  Value start = b.add(k.scalarOf(op.getBuffer()),
                      b.mul(firstLine, b.i32(panels.lineBytes())));
  for (int64_t panel = 0; panel < count; ++panel)
    for (int64_t line = 0; line < share; line += each)
      emitBulkLoad(
          b,
          {b.add(start, b.i32(panel * panels.panelBytes() +
                              line * panels.lineBytes())),
           k.leads},
          view.at(b.i32(panel * panels.width), b.add(firstLine, b.i32(line))),
          counter, blocks, *k.target.arch);
}

/// The index in `to` of the element that has the same coordinates, wrapped.
static int64_t reindex(int64_t index, ShapeRef from, ShapeRef to) {
  int64_t result = 0;
  for (unsigned axis : {0, 1}) {
    AxisBits bits(to, axis);
    result |=
        AxisBits(from, axis).coordinate(index) << bits.shift & bits.mask();
  }
  return result;
}

void lowerDeposit(KernelLowering &k, DepositOp op) {
  ThreadBuilder &b = k.b;
  Value source = op.getSource(), buffer = op.getBuffer();
  Panels panels = Panels::of(buffer);
  Layout layout = Layout::of(source).map([&](int64_t basis) {
    return reindex(basis, shapeOf(source), shapeOf(buffer));
  });
  Value base =
      b.add(k.scalarOf(buffer), b.mul(b.narrow(k.scalarOf(op.getStart())),
                                      b.i32(panels.lineBytes())));
  SharedTile tile(k, Layout::of(buffer), base, elementOf(buffer), layout);
  if (!op.getAsync())
    return tile.write(k.valuesOf(source));

  auto load = source.getDefiningOp<AccessOp>();
  Addressing addressing(k, load);
  Bases steps;
  for (int64_t step = 1;
       step < notedVectorization(load).value_or(Vectorization()).width;
       step *= 2)
    steps.push_back(step << AxisBits(shapeOf(buffer), panels.contiguous).shift);
  for (const Vector &vector : groupIntoVectors(layout, steps))
    emitAsyncCopy(b, {tile.addressOf(vector.front()), k.holdsFirstCopy(layout)},
                  addressing.at(vector.front(), /*mayWrap=*/false),
                  std::ssize(vector) * tile::byteSize(elementOf(buffer)));
}

/// The columns from `first` up to `end`. Each warp goes round its own buffers,
/// so the warps never wait for each other.
static void storePanels(KernelLowering &k, BulkStoreOp op, const Panels &panel,
                        int64_t first, int64_t end) {
  ThreadBuilder &b = k.b;
  Value value = op.getValue();

  ShapeRef whole = shapeOf(
               Panels::holding(value.getType(), shapeOf(value).size() - 1)
                   .matrix),
           part = shapeOf(panel.matrix);
  auto within = [&](int64_t index) { return reindex(index, whole, part); };
  Layout layout = Layout::of(value), inPanel = layout.map(within);
  inPanel.warps.clear();

  AxisBits rows(whole, 0), columns(whole, 1);
  // From the warp's number, so that ptxas knows these to be the same in all
  // lanes.
  auto placeAlong = [&](const AxisBits &axis) {
    return b.applyBases(llvm::map_to_vector(layout.warps,
                                            [&](int64_t basis) {
                                              return axis.coordinate(basis);
                                            }),
                        k.warp);
  };
  Value row = placeAlong(rows), column = placeAlong(columns);
  int64_t copies = 0;
  for (auto [bit, basis] : llvm::enumerate(layout.warps))
    copies |= int64_t(basis == 0) << bit;
  Value sends = b.bitAnd(b.isZero(b.bitAnd(k.warp, b.i32(copies))), k.mayWrite);
  MappedView view(k, op.getView(), op.getIndices(), op.getAxes(),
                  staticShape(shapeOf(value)), panel.width, panel.lines,
                  op.getAdds());

  int64_t buffers = op.getPanels().value_or(1);
  Value own = b.add(k.sharedAddress(op.getOffset().value_or(0)),
                    b.mul(k.warp, b.i32(buffers * kStoredPanelBytes)));
  auto &[block, count] = k.storedPanels;
  if (std::exchange(block, op->getBlock()) != op->getBlock())
    count = 0;
  SmallVector<int64_t> corners;
  for (int64_t reg = 0; reg < layout.numRegisters(); ++reg)
    if (int64_t corner = layout.element({reg});
        !within(corner) && columns.coordinate(corner) >= first &&
        columns.coordinate(corner) < end)
      corners.push_back(corner);
  // A fence is slow, so panels share one if there are buffers for all at once.
  size_t batch =
      count == 0 && std::ssize(corners) <= buffers ? corners.size() : 1;
  for (ArrayRef<int64_t> rest = corners; !rest.empty();
       rest = rest.drop_front(batch)) {
    if (count == 0 || count >= buffers) {
      emitAwaitBulkStores(b, count == 0 ? 0 : buffers - 1, /*written=*/false);
      emitSync(b, Sync::Warp);
    }
    Values filled;
    for (int64_t corner : rest.take_front(batch)) {
      filled.push_back(
          b.add(own, b.i32(count++ % buffers * kStoredPanelBytes)));
      SharedTile(k, panel.layout(), filled.back(), elementOf(value), inPanel)
          .write(llvm::map_to_vector(
              llvm::seq(inPanel.numRegisters()), [&](int64_t inner) {
                return k.valuesOf(
                    value)[layout
                               .locate(corner |
                                       reindex(inPanel.element({inner}), part,
                                               whole))
                               .reg];
              }));
    }
    emitProxyFence(b);
    emitSync(b, Sync::Warp);
    for (auto [corner, buffer] : llvm::zip(rest, filled))
      emitBulkStore(b,
                    view.at(b.add(column, b.i32(columns.coordinate(corner))),
                            b.add(row, b.i32(rows.coordinate(corner)))),
                    {buffer, b.bitAnd(sends, emitElect(b))}, op.getAdds());
  }
}

void lowerBulkStore(KernelLowering &k, BulkStoreOp op) {
  Value value = op.getValue();
  int64_t end =
      notedNumber(op, kColumns).value_or(staticShape(shapeOf(value)).back());
  for (int64_t first = 0; first < end;) {
    Panels panel =
        storedPanel(value, end - first).value_or(Panels(value.getType(), 1));
    int64_t next = end - (end - first) % panel.width;
    storePanels(k, op, panel, std::exchange(first, next), next);
  }
}

} // namespace tilewright::lowering
