//===- Builder.h - The rules of the language --------------------*- C++ -*-===//
//
// Both syntaxes drive this one builder, which holds the rules for element
// types, numbers and broadcasting. What it makes is plain IR: no pass sees an
// implicit cast or broadcast, a negative axis or a loop that counts down.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_FRONTEND_BUILDER_H
#define TILEWRIGHT_FRONTEND_BUILDER_H

#include "dialect/tile/Build.h"
#include "frontend/Refuse.h"

namespace tilewright::frontend {

using tile::Shape;
using tile::ShapeRef;
using Values = llvm::SmallVector<mlir::Value>;
using Axes = llvm::SmallVector<int32_t>;

/// A value, or a number that takes the element type of what it meets.
struct Operand {
  mlir::Value value;
  /// In place of a value: a float, a boolean, or a size, as every integer is.
  mlir::Attribute number;
  /// `value` is a number too, in i64 or f64, that is known only at run time.
  bool weak = false;
  /// The size was written with a `/`, which rounds down.
  bool divides = false;
  /// For errors. Null stands for the builder's.
  mlir::LocationAttr loc;

  Operand() = default;
  Operand(mlir::Value value, bool weak = false) : value(value), weak(weak) {}
  explicit Operand(mlir::Attribute number) : number(number) {}

  bool isNumber() const { return number || weak; }
  /// What it is as written: i1, i64 or f64 for a number.
  mlir::Type element() const;
};

/// Where an access reads or writes.
struct Place {
  mlir::Value view;
  /// One for each axis of the view, in i64.
  Values indices;
  /// For a load or a store, the view's axes that the tile's run along. By
  /// default its last ones.
  std::optional<Axes> axes;
  /// For the other accesses, the indices that are offsets, as a load's are.
  /// Each runs along the tile's axis that is as far from the last.
  llvm::SmallVector<bool> runs;
  mlir::Value mask;
  /// Only the passes set these.
  mlir::Value rotation;
  mlir::NamedAttrList notes;
};

/// Makes the scalar ops of a combiner from its two groups of arguments.
using Combiner = llvm::function_ref<Values(mlir::ValueRange)>;

/// Each method makes ops at the builder's place and location, or refuses.
class Builder : public tile::TileBuilder {
public:
  /// What happens where two element types meet.
  enum class Mixing : uint8_t {
    Refuse,
    /// As the Python array API standard says; an integer yields to a float.
    Promote,
  };
  Builder(mlir::MLIRContext *context, Mixing mixing)
      : TileBuilder(mlir::UnknownLoc::get(context), context), mixing(mixing) {}

  Builder &at(mlir::Location loc) {
    setLoc(loc);
    return *this;
  }

  // Types and shapes: Builder.cpp.

  /// A number gets the element type `hint` or, with none, i64, f32 or i1.
  mlir::Value valueOf(const Operand &operand, mlir::Type hint = {});
  /// The element type that `operands` share, or null if all are numbers.
  mlir::Type commonElement(llvm::ArrayRef<Operand> operands);
  /// What two element types that differ are promoted to.
  mlir::Type promote(mlir::Type a, mlir::Type b);
  /// The operands in that type, or else in `hint`.
  Values alike(llvm::ArrayRef<Operand> operands, mlir::Type hint = {});
  /// An integer, as i64.
  mlir::Value asIndex(const Operand &operand);
  /// Broadcasts the values that are not null to one shape.
  void unify(llvm::MutableArrayRef<mlir::Value> values);
  mlir::Value broadcastTo(mlir::Value value, mlir::Type like);
  /// A negative axis counts from the end. `verb` is as in "cannot reduce".
  int32_t axisOf(int64_t axis, mlir::Type shaped, llvm::StringRef verb);

  /// What is known of the elementwise op of this name, or null.
  const tile::ElementwiseOp::Concept *findFunction(llvm::StringRef name) const;
  /// Only a conversion has a `target`. `hint` is for operands that are all
  /// numbers.
  mlir::Value call(llvm::StringRef name, llvm::ArrayRef<Operand> operands,
                   mlir::Type target = {}, mlir::Type hint = {});
  /// A small whole exponent becomes products, which integers can take too.
  mlir::Value power(const Operand &base, const Operand &exponent,
                    mlir::Type hint = {});

  mlir::Value ptx(llvm::StringRef text, Values inputs, mlir::Value meaning);

  // Views: BuildAccess.cpp.

  /// `type` may have another element type than the view, and more axes of
  /// extent 1.
  mlir::Value load(Place place, mlir::Type type, mlir::Value pad = {});
  void store(Place place, mlir::Value value);
  /// With no `type`, the result has the shape of the indices.
  mlir::Value gather(Place place, mlir::Type type = {}, mlir::Value pad = {});
  void scatter(Place place, mlir::Value value);
  /// Only a compare-and-swap has an `expected` value.
  mlir::Value atomic(tile::AtomicKind kind, Place place, mlir::Value value,
                     mlir::Value expected = {});

  // Tiles and loops: BuildTiles.cpp.

  /// `value` itself if it has that shape.
  mlir::Value reshape(mlir::Value value, ShapeRef shape);
  mlir::Value permute(mlir::Value value, llvm::ArrayRef<int32_t> order);
  /// Indices that are all scalars give a scalar.
  mlir::Value take(mlir::Value source, Values indices);
  /// The i64 tile of `rank` axes that counts to `extent` along `axis`.
  mlir::Value count(mlir::Attribute extent, size_t axis, size_t rank);
  mlir::Value dot(const Operand &a, const Operand &b,
                  const std::optional<Operand> &acc, bool tf32);
  /// The element type in which a dot sums operands of these.
  mlir::Type sumTypeOf(mlir::Type a, mlir::Type b);
  /// Whether a dot takes these operands though their element types differ.
  bool mixInDot(const Operand &a, const Operand &b);
  /// Cuts each integer into fields of `bits`, which follow one another along
  /// `axis`, the lowest first.
  mlir::Value unpack(mlir::Value packed, int64_t bits, int32_t axis,
                     bool isSigned);

  /// The identity of add, mul, min, max, and, or or xor.
  mlir::Value identity(llvm::StringRef kind, mlir::Type element);
  void buildCombiner(mlir::Region &region, mlir::ValueRange inputs,
                     Combiner combine);
  /// Each of `axes` stays, with extent 1.
  Values reduce(Values inputs, mlir::ValueRange inits, Axes axes,
                mlir::Region &combiner);
  Values scan(mlir::ValueRange inputs, mlir::ValueRange inits, int32_t axis,
              bool reverse, mlir::Region &combiner);

  /// A loop with no terminator, which counts down if `step` is negative and has
  /// no trips if it is zero. The builder moves into it, and `counter` is set.
  mlir::scf::ForOp openLoop(mlir::Value lower, mlir::Value upper,
                            mlir::Value step, mlir::ValueRange inits,
                            mlir::Value &counter);

  // Order: BuildOrder.cpp.

  /// The first `count` elements, or with none all of them.
  tile::SortOp sort(mlir::Value source, int32_t axis, bool descending,
                    mlir::Attribute count = {});
  /// The row-major position among `axes` of the first NaN or, failing that, of
  /// the first largest or smallest element. Each of `axes` stays, with
  /// extent 1.
  mlir::Value placeOfBest(mlir::Value source, const Axes &axes, bool largest);

  // Random numbers: BuildRandom.cpp.

  /// How many operands a distribution takes, not counting the stream, which may
  /// follow them. Zero if there is none of this name.
  static size_t randomArity(llvm::StringRef distribution);
  /// The operands are integers: the seed, the position, and the distribution's.
  mlir::Value random(llvm::StringRef distribution,
                     llvm::ArrayRef<Operand> operands);

private:
  mlir::Location locOf(const Operand &operand) const {
    return operand.loc ? mlir::Location(operand.loc) : getLoc();
  }
  /// In the words of the syntax that mixes types this way.
  std::string nameOf(mlir::Type element) const;

  mlir::Value spread(Place &place, mlir::Value value, mlir::Type like,
                     llvm::StringRef verb);

  Mixing mixing;
};

/// Rewrites each access to a view that `kernel` has sliced or permuted, as one
/// to its parameter.
void foldViews(tile::KernelOp kernel);

/// On a cast: its operand is a number that has taken another operand's type.
inline constexpr llvm::StringLiteral kWeak = "weak";

/// A size or a run-time number may be too large for f16, and too fine for bf16.
/// So an op in which it meets one computes in f32, and rounds once. This does
/// that wherever the types in `root` are known, which in a helper they may not
/// be.
void widenNumbers(mlir::Operation *root);

} // namespace tilewright::frontend

#endif
