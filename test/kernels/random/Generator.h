//===- Generator.h - Seeded random ops --------------------------*- C++ -*-===//
//
// A random op has one right answer, to the bit. It uses only correctly rounded
// float ops, sums floats only where they are small whole numbers, and gives
// each program its own part of every output.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_TEST_KERNELS_RANDOM_GENERATOR_H
#define TILEWRIGHT_TEST_KERNELS_RANDOM_GENERATOR_H

#include "target/DType.h"
#include "test/kernels/harness/Case.h"
#include "test/kernels/harness/Random.h"

#include <string>

namespace tilewright::test {

/// One op, and one case for it.
Suite randomSuite(int64_t seed);

class Generator {
public:
  explicit Generator(uint64_t seed) : random(seed) {}

  /// The text of the op file. Call this once.
  std::string file();

private:
  struct Extent {
    std::string text;
    int64_t value = 1;
    bool operator==(const Extent &) const = default;
  };
  using Shape = std::vector<Extent>;
  struct Value {
    std::string name;
    Shape shape;
    DType type;
  };
  enum class Role : uint8_t { In, InOut, Out };
  /// Memory that the op both reads and writes, through one view or two.
  struct Buffer {
    std::string source, target;
    Shape shape;
    DType type;
  };
  /// Left to chance, few ops would reach the passes that these aim at.
  enum class Style : uint8_t {
    Mixed,
    /// Accesses of the same memory, which need barriers.
    Hazards,
    /// Integer expressions, of which the compiler infers facts.
    Indices,
    /// Matrix products, which feed the other ops and are fed by them.
    Dots,
    /// Maps and reductions of one row, which may be rotated.
    Row,
    /// The same with rows that are rolled into loops.
    WideRow,
  };

  // Generator.cpp: the signature, blocks, and finding operands.
  void chooseExtents();
  bool hasRows() const { return style >= Style::Row; }
  static int64_t count(const Shape &shape);
  static std::string typeText(const Shape &shape, DType type);
  Shape anyShape();
  DType anyType();
  std::string newName() { return "%v" + std::to_string(names++); }
  void line(const std::string &text);
  Value define(const std::string &text, const Shape &shape, DType type);
  /// A tile in scope, likely a recent one.
  Value anyTile();
  /// A value of `type` that broadcasts to `shape`.
  Value partner(const Shape &shape, DType type);
  Value cast(const Value &value, DType type);
  void statement();
  void statements(int64_t count);
  /// Stores the values from number `first` on that nothing uses.
  void keepUnused(size_t first);
  /// The rest of a block, which yields a value like `like`.
  void block(const Value &like, const std::string &otherYields);
  void loop();
  void branch();

  // Accesses.cpp
  /// Adds a parameter with about these extents. Written views get a first axis
  /// for the program. A `whole` view holds only small whole numbers.
  std::string view(Role role, const Shape &shape, DType type,
                   bool whole = false);
  /// One that has this shape, if there is one, or else a new one.
  Buffer buffer(const Shape &shape, DType type);
  /// Offsets for a tile of `rank` in the program's part of a buffer.
  std::string place(size_t rank);
  std::string offset();
  std::string where(const Shape &shape);
  std::string iota(const Shape &shape, size_t axis);
  /// An expression of indices that broadcasts to `shape`.
  std::string index(const Shape &shape, const Extent &range);
  Value load(const Shape &shape, DType type);
  void gather();
  void store(const Value &value);
  void reload();
  void scatter();
  void atomic();

  // Computations.cpp
  Value binary(const Value &first);
  /// An `unpack` or a `ptx` of integers.
  void packedOp(const Value &v);
  void elementwise();
  void indices();
  void combine();
  void reshape();
  void rearrange();

  // Orders.cpp

  void sort();
  void slice();
  void draw();

  // Dots.cpp
  /// An operand. In a loop, `inner` is its offset along `innerAxis`.
  Value factor(const Shape &shape, DType type, size_t innerAxis,
               const std::string &inner);
  /// One that is gathered, reshaped, unpacked or scaled on its way from memory.
  Value indirectFactor(const Shape &shape, DType type, size_t innerAxis,
                       const std::string &inner);
  std::string accumulator(const Shape &shape, DType type);
  /// A loop in which one product is the operand of others, as in attention.
  void chainedDots();
  void dot();

  Random random;
  Style style = Style::Mixed;
  Shape extents;
  /// No tile has more elements.
  int64_t limit = 4096;
  std::vector<Value> scope;
  std::vector<Buffer> buffers;
  /// The i64 scalars in scope, for offsets.
  std::vector<std::string> counters = {"%id", "%shift"};
  std::vector<std::string> inputs, outputs, words;
  std::string body;
  int names = 0;
  int depth = 1;
};

} // namespace tilewright::test

#endif
