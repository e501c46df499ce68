//===- Plan.h - What the runtime knows of an op file ------------*- C++ -*-===//
//
// A plan is plain data: the signature of each op, the grid of each kernel and
// the steps of each host body. The compiler makes one, a bundle stores one,
// and the runtime executes it.
//
// While an op runs it has a frame of scalar slots and view slots:
//   scalar slots: its size symbols, then one for each parameter (unused for a
//                 view), then the host body's temporaries;
//   view slots:   one for each parameter (unused for a scalar), then the host
//                 body's scratch, slices and permutations.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_RUNTIME_PLAN_H
#define TILEWRIGHT_RUNTIME_PLAN_H

#include "target/DType.h"

#include <algorithm>
#include <string>
#include <vector>

namespace tilewright::rt {

/// A scalar expression. A value is a 64-bit integer (booleans are 0 and 1) or
/// a double; the operands of one node are of the same class. Integer overflow
/// is an error. Integer `Div` rounds down, `Rem` has the divisor's sign, and
/// `Div`, `Rem` and `CeilDiv` by zero give zero.
struct Expr {
  enum class Kind : uint8_t {
    Int,      ///< `integer`
    Float,    ///< `real`
    Slot,     ///< scalar slot `integer`
    Dim,      ///< extent of view slot `integer` along axis `operands[0]`
    Present,  ///< whether view slot `integer` was given
    Bits,     ///< the width of type symbol `integer`
    Mappable, ///< whether a `TensorMap` can describe view slot `integer`
    /// The least distance between elements of view slot `integer` along axis
    /// `operands[0]`; 1 if there are not two.
    Stride,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    CeilDiv,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    And,
    Or,
    Select,  ///< operands[0] ? operands[1] : operands[2]
    ToFloat, ///< integer to double
  };
  Kind kind = Kind::Int;
  int64_t integer = 0;
  double real = 0;
  std::vector<Expr> operands;
};

/// An element type: fixed, or the op's type symbol number `symbol`.
struct TypeRef {
  int symbol = -1;
  DType fixed = DType::F32;
};

/// `T in [f32, f16]`. If no argument or setting binds it, it is the first.
struct TypeSymbol {
  std::string name;
  std::vector<DType> choices;
};

struct SizeSymbol {
  enum class Kind : uint8_t {
    /// Bound by a view's extent or by `%n: i64 as N`; never negative. Zero if
    /// only absent optional views mention it.
    Size,
    /// Bound the same way or by a setting, and one of `choices` (the first if
    /// nothing binds it). Each choice is compiled apart.
    Option,
    /// One of `choices`, taken from the config.
    Tunable,
  };
  std::string name;
  Kind kind = Kind::Size;
  std::vector<int64_t> choices;
  /// A tile's extent depends on this `Size`, so variants bucket it.
  bool sizesTile = false;
  /// It alone is the end of a loop, which unrolls if the size is small.
  bool boundsLoop = false;
  /// It sizes the tiles of a kernel with a dot only through the defaults of
  /// tunables, so code for any value serves all. It is not stored.
  bool onlyPicksTiles = false;
};

struct Axis {
  /// A lone `Slot` of an unbound symbol binds it. Anything else is checked
  /// once all symbols are bound.
  Expr extent;
  /// Written `...B`: stands for any number of the tensor's axes, even none.
  bool folds = false;
};

struct Param {
  enum class Role : uint8_t { In, InOut, Out };
  std::string name;
  Role role = Role::In;
  bool isView = false;
  TypeRef type;

  std::vector<Axis> axes;
  /// A view that may be left out.
  bool optional = false;
  /// The input that this output may be the very same view as, or -1.
  int reuses = -1;

  /// The size symbol that this scalar binds, or -1.
  int binds = -1;
  /// A scalar's value when left out: an `Int` or `Float` expression.
  std::optional<Expr> defaultValue;

  /// How many of the `rank` axes that are passed make up `axis` of this view.
  /// Negative if that many axes do not fit it, or fit in several ways.
  int axesIn(size_t axis, int rank) const {
    int extra = rank - static_cast<int>(axes.size());
    if (extra &&
        (extra < -1 || std::ranges::count(axes, true, &Axis::folds) != 1))
      return -1;
    return axes[axis].folds ? 1 + extra : 1;
  }
  bool takesRank(int rank) const {
    return axes.empty() ? rank == 0 : axesIn(0, rank) >= 0;
  }
};

struct LaunchArg {
  /// A view slot, or -1. With no `scalar` either, the argument is left out.
  int view = -1;
  /// A lone `Slot` passes on a scalar that lives on the device unread. A view
  /// of rank 0 may stand for a scalar parameter too.
  std::optional<Expr> scalar;
};

/// One statement of a host body.
struct Step {
  enum class Kind : uint8_t {
    /// Scalar slot `result` = exprs[0].
    Let,
    /// Fails with `message` unless exprs[0]; exprs[1...] fill its `{}`.
    Check,
    /// View slot `result` = dense, uninitialized memory of `type` and shape
    /// `exprs`. It lives until the end of the enclosing list of steps. It is
    /// absent if there is a scalar slot `source`, and that holds 0.
    Scratch,
    /// View slot `result` = view slot `source`, cut along axes[0] to the part
    /// of [exprs[0], exprs[0] + exprs[1]) that lies inside it. A slice of an
    /// absent view is absent.
    Slice,
    /// Axis i of view slot `result` is axes[i] of view slot `source`.
    Permute,
    /// Calls op number `callee` with `args`: inputs, then outputs.
    Launch,
    /// Runs `body` with scalar slot `result` from exprs[0] while below
    /// exprs[1], in steps of exprs[2]. A step below 1 runs it no times.
    For,
    /// Runs `body` if exprs[0], and `elseBody` otherwise.
    If,
    /// To the end of the enclosing list, no alternative runs that would make
    /// the scratch grow by more than exprs[0] bytes from here.
    Limit,
  };
  Kind kind = Kind::Let;
  int result = -1;
  int source = -1;
  int callee = -1;
  TypeRef type;
  std::vector<Expr> exprs;
  std::vector<int> axes;
  std::vector<LaunchArg> args;
  std::string message;
  /// "file.mlir:3:5", for errors.
  std::string location;
  std::vector<Step> body;
  std::vector<Step> elseBody;
};

struct OpPlan {
  std::string name;
  /// A private op is only launched by other ops.
  bool isPublic = true;
  /// A kernel that has a `dot`.
  bool multiplies = false;
  std::vector<TypeSymbol> types;
  std::vector<SizeSymbol> sizes;
  /// Inputs, then outputs.
  std::vector<Param> params;
  /// A kernel's grid, of one to three extents. Empty for a host body.
  std::vector<Expr> grid;
  /// A host op's body. A kernel's are its alternatives: if the condition of an
  /// outermost `If` holds, the first such body may run in its place.
  std::vector<Step> steps;
  int numScalarSlots = 0;
  int numViewSlots = 0;

  bool isKernel() const { return !grid.empty(); }
};

struct Plan {
  /// An op launches only ops that come before it.
  std::vector<OpPlan> ops;
};

} // namespace tilewright::rt

#endif
