//===- DecodeMatrices.cpp - ldmatrix, mma.sync and wgmma ------------------===//
//
// In every fragment, lane i has part of line i / 4 of eight. Four neighbouring
// lanes share such a line, each with 32 bits of it, or one f64, or two sums.
//
//===----------------------------------------------------------------------===//

#include "target/Mma.h"
#include "test/simulator/Assembly.h"
#include "test/simulator/TensorMap.h"

using namespace mlir;

namespace tilewright::sim {

using Action = Instruction::Action;

static constexpr unsigned kLineBytes = 16;

/// Lanes 8i to 8i + 7 give the addresses of the lines of matrix i.
static Action loadMatrices(bool transposed) {
  return [=](Machine &machine, const Instruction &self) {
    machine.forEachGroup(kWarpSize, "ldmatrix", [&](ArrayRef<int> warp) {
      for (auto [index, slot] : llvm::enumerate(self.results)) {
        std::array<std::array<uint16_t, 8>, 8> matrix;
        for (auto [line, thread] :
             llvm::zip(matrix, warp.drop_front(8 * index)))
          std::memcpy(
              line.data(),
              machine.locateShared(
                  {AccessKind::Read, thread,
                   machine.defined(self.operands[0], thread, "an address"),
                   kLineBytes}),
              kLineBytes);
        for (auto [lane, thread] : llvm::enumerate(warp)) {
          auto at = [&](size_t along) -> uint64_t {
            return transposed ? matrix[along][lane / 4]
                              : matrix[lane / 4][along];
          };
          machine[slot][thread] = {at(lane % 4 * 2) | at(lane % 4 * 2 + 1)
                                                          << 16};
        }
      }
    });
  };
}

namespace {
/// An operand as lines along K: rows on the left, and columns on the right.
using Lines = std::vector<std::array<double, 32>>;

/// The type and shape in an opcode. K always spans 32 bytes.
struct Product {
  static std::optional<Product> parse(const Assembly &code);

  int depth() const { return 32 / tilewright::byteSize(type); }
  double valueOf(uint64_t bits) const {
    return asReal(type, type == DType::F32 ? bits & ~uint64_t{0x1fff} : bits);
  }
  Lines fromRegisters(Machine &machine, ArrayRef<Slot> slots,
                      ArrayRef<int> warp, size_t count) const;
  Lines fromShared(Machine &machine, uint64_t descriptor, bool transposed,
                   size_t first, size_t count, int thread, Moment later) const;
  /// Gives each of a warp's `results` its sum, plus what `start` gives for it.
  void multiply(Machine &machine, const Lines &left, const Lines &right,
                ArrayRef<Slot> results, ArrayRef<int> warp,
                function_ref<uint64_t(size_t, int thread)> start) const;

  /// The same, but it reads the right operand.
  Product right() const { return {rightType, rightType, rows, columns}; }

  /// F32 stands for tf32.
  DType type, rightType;
  size_t rows = 0, columns = 0;
};
} // namespace

std::optional<Product> Product::parse(const Assembly &code) {
  // The type of the sums comes first, and those of the operands next.
  SmallVector<DType> types;
  StringRef sum;
  for (StringRef part : code.parts) {
    const Mma *mma =
        std::ranges::find(kMmas, std::string_view(part), &Mma::ptxOperand);
    if (sum.empty() && llvm::is_contained({"f32", "f64", "s32"}, part))
      sum = part;
    else if (mma != std::end(kMmas) && mma->ptxSum == std::string_view(sum))
      types.push_back(mma->operand);
  }
  if (types.size() < 2 ||
      (types[0] != types[1] && bitWidth(types[0]) + bitWidth(types[1]) != 16))
    return std::nullopt;
  Product product{types[0], types[1]};
  for (StringRef shape : code.parts)
    if (int depth = 0;
        shape.consume_front("m") && !shape.consumeInteger(10, product.rows) &&
        shape.consume_front("n") &&
        !shape.consumeInteger(10, product.columns) &&
        shape.consume_front("k") && !shape.getAsInteger(10, depth) &&
        depth == product.depth())
      return product;
  return std::nullopt;
}

/// The registers go through the groups of eight lines, and then along K.
Lines Product::fromRegisters(Machine &machine, ArrayRef<Slot> slots,
                             ArrayRef<int> warp, size_t count) const {
  size_t bytes = tilewright::byteSize(type),
         packed = std::max<size_t>(4 / bytes, 1);
  size_t groups = count / 8;
  Lines lines(count);
  for (auto [index, slot] : llvm::enumerate(slots)) {
    for (auto [lane, thread] : llvm::enumerate(warp)) {
      uint64_t bits = machine.defined(slot, thread, "a factor");
      for (size_t i = 0; i < packed; ++i)
        lines[index % groups * 8 + lane / 4]
             [(index / groups * 4 + lane % 4) * packed + i] =
                 valueOf(bits >> 8 * bytes * i);
    }
  }
  return lines;
}

/// These are the canonical layouts of the PTX ISA that have a swizzle.
Lines Product::fromShared(Machine &machine, uint64_t descriptor,
                          bool transposed, size_t first, size_t count,
                          int thread, Moment later) const {
  constexpr uint64_t kField = 0x3fff, kMode = 62;
  uint64_t start = (descriptor & kField) * 16,
           leading = (descriptor >> 16 & kField) * 16,
           stride = (descriptor >> 32 & kField) * 16;
  uint64_t span = 256 >> (descriptor >> kMode);
  if (span == 256 ||
      descriptor & ~(kField | kField << 16 | kField << 32 | 3ULL << kMode))
    fault("the simulator knows only swizzled descriptors with no base offset");
  if (start % (8 * span) >= 128)
    fault("misaligned: this descriptor needs a base offset");

  size_t bytes = tilewright::byteSize(type), perChunk = kLineBytes / bytes;
  size_t perSpan = span / bytes;
  Lines lines(count);
  for (size_t i = 0; i < count; i += transposed ? perChunk : 1) {
    for (size_t k = 0; k < size_t(depth()); k += transposed ? 1 : perChunk) {
      size_t line = first + i;
      uint64_t offset =
          transposed ? line % perSpan * bytes + line / perSpan * leading +
                           k % 8 * span + k / 8 * stride
                     : line % 8 * span + line / 8 * stride + k * bytes;
      const char *chunk = machine.locateShared({AccessKind::Read, thread,
                                                swizzle(start + offset, span),
                                                kLineBytes, nullptr, later});
      for (size_t next = 0; next < perChunk; ++next) {
        uint64_t bits = 0;
        std::memcpy(&bits, chunk + next * bytes, bytes);
        (transposed ? lines[i + next][k] : lines[i][k + next]) = valueOf(bits);
      }
    }
  }
  return lines;
}

/// Tensor cores round toward zero, but still overflow to infinity.
static uint64_t truncate(double sum) {
  auto rounded = static_cast<float>(sum);
  return std::bit_cast<uint32_t>(rounded) -
         (std::isfinite(rounded) && std::fabs(rounded) > std::fabs(sum));
}

/// The registers go along a pair, through the groups of rows, and then along N.
void Product::multiply(Machine &machine, const Lines &left, const Lines &right,
                       ArrayRef<Slot> results, ArrayRef<int> warp,
                       function_ref<uint64_t(size_t, int)> start) const {
  size_t groups = left.size() / 8;
  int count = depth();
  for (auto [index, slot] : llvm::enumerate(results)) {
    for (auto [lane, thread] : llvm::enumerate(warp)) {
      const auto &row = left[index / 2 % groups * 8 + lane / 4];
      const auto &column =
          right[index / 2 / groups * 8 + lane % 4 * 2 + index % 2];
      uint64_t bits = start(index, thread);
      if (type == DType::F64) {
        auto sum = std::bit_cast<double>(bits);
        for (int k = 0; k < count; ++k)
          sum = std::fma(row[k], column[k], sum);
        bits = std::bit_cast<uint64_t>(sum);
      } else if (!isFloat(type)) {
        for (int k = 0; k < count; ++k)
          bits = static_cast<uint32_t>(
              bits + static_cast<int64_t>(row[k] * column[k]));
      } else {
        double sum = std::bit_cast<float>(static_cast<uint32_t>(bits));
        for (int k = 0; k < count; ++k)
          sum += row[k] * column[k];
        bits = truncate(sum);
      }
      machine[slot][thread] = {bits};
    }
  }
}

/// The operands are the left matrix, the right one and the accumulator.
static Action warpDot(Product product) {
  return [=](Machine &machine, const Instruction &self) {
    ArrayRef<Slot> operands = self.operands;
    ArrayRef<Slot> acc = operands.take_back(self.results.size());
    size_t onRight = product.type == DType::F64 ? 1 : 2;
    size_t onLeft = onRight * product.rows / 8;
    machine.forEachGroup(kWarpSize, "mma.sync", [&](ArrayRef<int> warp) {
      product.multiply(
          machine,
          product.fromRegisters(machine, operands.take_front(onLeft), warp,
                                product.rows),
          product.right().fromRegisters(
              machine, operands.slice(onLeft, onRight), warp, product.columns),
          self.results, warp, [&](size_t index, int thread) {
            return machine.defined(acc[index], thread, "an accumulator");
          });
    });
  };
}

namespace {
/// The operands are the left descriptor or four registers, the right descriptor
/// and, if it adds, the accumulator. Each warp has sixteen rows.
struct WarpgroupDot {
  void operator()(Machine &machine, const Instruction &self) const {
    machine.forEachGroup(kWarpgroupSize, "wgmma", [&](ArrayRef<int> group) {
      for (size_t i = 0; i < 4; ++i)
        runWarp(machine, self, group, i);
    });
  }
  void runWarp(Machine &machine, const Instruction &self, ArrayRef<int> group,
               size_t index) const;

  Product product;
  bool leftInRegisters, adds, leftTransposed, rightTransposed;
};
} // namespace

void WarpgroupDot::runWarp(Machine &machine, const Instruction &self,
                           ArrayRef<int> group, size_t index) const {
  constexpr size_t kRows = 16;
  ArrayRef<int> warp = group.slice(index * kWarpSize, kWarpSize);
  ArrayRef<Slot> operands = self.operands;
  ArrayRef<Slot> acc = operands.take_back(adds ? self.results.size() : 0);
  Moment later = machine.ordering.now(
      Actor::Dot, machine.ordering.agentOf(Actor::Dot, warp[0]));
  auto fromShared = [&](Product side, Slot slot, bool transposed, size_t first,
                        size_t count) {
    uint64_t descriptor = machine.defined(slot, group[0], "a descriptor");
    for (int thread : warp)
      if (machine.defined(slot, thread, "a descriptor") != descriptor)
        fault("the threads of a warpgroup have different descriptors");
    return side.fromShared(machine, descriptor, transposed, first, count,
                           warp[0], later);
  };
  bool continues = adds && machine[acc[0]][warp[0]].group;
  if (!machine.warps[warp[0] / kWarpSize].fenced &&
      (leftInRegisters || !continues))
    fault("no wgmma.fence parts this wgmma from other uses of its registers");

  Lines left =
      leftInRegisters
          ? product.fromRegisters(machine, operands.take_front(4), warp, kRows)
          : fromShared(product, operands[0], leftTransposed, index * kRows,
                       kRows);
  Lines right = fromShared(product.right(), operands[leftInRegisters ? 4 : 1],
                           rightTransposed, 0, product.columns);
  product.multiply(machine, left, right, self.results, warp,
                   [&](size_t i, int thread) -> uint64_t {
                     if (!adds)
                       return 0;
                     Word word = machine[acc[i]][thread];
                     return word.group ? word.bits
                                       : machine.defined(acc[i], thread,
                                                         "an accumulator");
                   });
  for (Slot slot : self.results)
    for (Word &word : MutableArrayRef(machine[slot] + warp[0], kWarpSize))
      word = {word.bits, /*poison=*/true, later.epoch + 1};
}

/// Calls `step` with each warp of whole warpgroups, and the agent of its dots.
template <typename Step>
static Action forEachWarp(Step step) {
  return [=](Machine &machine, const Instruction &self) {
    machine.forEachGroup(kWarpgroupSize, "wgmma", [&](ArrayRef<int> group) {
      for (; !group.empty(); group = group.drop_front(kWarpSize))
        step(machine, self, group.take_front(kWarpSize),
             machine.ordering.agentOf(Actor::Dot, group[0]));
    });
  };
}

/// The results are the operands, which are ready if their group has ended.
static Action awaitDots(uint32_t pending) {
  return forEachWarp([=](Machine &machine, const Instruction &self,
                         ArrayRef<int> warp, Agent dots) {
    machine.ordering.await(warp, dots, pending);
    machine.warps[warp[0] / kWarpSize].fenced = false;
    uint32_t ended = machine.ordering.knownTo(warp[0])[dots].ended;
    for (auto [from, to] : llvm::zip_equal(self.operands, self.results)) {
      for (int thread : warp) {
        Word word = machine[from][thread];
        machine[to][thread] =
            word.group && word.group <= ended ? Word{word.bits} : word;
      }
    }
  });
}

/// The numbers say whether to add, each float factor's sign, and then whether
/// each 16-bit operand in shared memory is transposed.
static Action asWarpgroupDot(const Assembly &code, Product product) {
  ArrayRef<int64_t> numbers = code.immediates;
  bool inRegisters = code.numNamed == 5;
  size_t flags = bitWidth(product.type) != 16 ? 0
                 : inRegisters                ? 1
                                              : 2,
         signs = isFloat(product.type) ? 2 : 0;
  if (product.rows != 64 || product.columns % 8 || product.columns > 256 ||
      product.type == DType::F64 || numbers.size() != 1 + signs + flags ||
      (signs && (numbers[1] != 1 || numbers[2] != 1)) ||
      (numbers[0] && code.numTied != product.columns / 2))
    return nullptr;
  return WarpgroupDot{product, inRegisters, numbers[0] != 0,
                      flags == 2 && numbers[3], flags > 0 && numbers.back()};
}

Action asMatrix(const Assembly &code) {
  StringRef opcode = code.opcode;
  if (code.guard.operand)
    return nullptr;
  if (opcode.starts_with("ldmatrix.sync.aligned.m8n8.") && code.has("b16"))
    return loadMatrices(code.has("trans"));
  if (opcode == "wgmma.fence.sync.aligned")
    return forEachWarp(
        [](Machine &machine, const Instruction &, ArrayRef<int> warp, Agent) {
          machine.warps[warp[0] / kWarpSize].fenced = true;
        });
  if (opcode == "wgmma.commit_group.sync.aligned")
    return forEachWarp([](Machine &machine, const Instruction &, ArrayRef<int>,
                          Agent dots) { machine.ordering.endEpoch(dots); });
  if (opcode == "wgmma.wait_group.sync.aligned" && !code.immediates.empty())
    return awaitDots(code.immediates[0]);
  std::optional<Product> product = Product::parse(code);
  if (product && opcode.starts_with("wgmma.mma_async.sync.aligned."))
    return asWarpgroupDot(code, *product);
  if (product && opcode.starts_with("mma.sync.aligned.") &&
      opcode.contains(".row.col.") && product->columns == 8 &&
      product->rows == (product->type == DType::F64 ? 8 : 16))
    return warpDot(*product);
  return nullptr;
}

} // namespace tilewright::sim
