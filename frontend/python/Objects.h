//===- Objects.h - What Python's names stand for ----------------*- C++ -*-===//
//
// An op's function is run once, on objects that stand for what a call will
// bring. What is known then is worked out; the rest becomes ops.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_FRONTEND_PYTHON_OBJECTS_H
#define TILEWRIGHT_FRONTEND_PYTHON_OBJECTS_H

#include "frontend/Builder.h"

#include <nlohmann/json_fwd.hpp>

#include <variant>

namespace tilewright::frontend::python {

/// A node of Python's syntax tree, with the fields that the `ast` module gives
/// it. A field that is missing is a null node, whose kind is empty.
class Node {
public:
  Node(const nlohmann::json *json = nullptr) : json(json) {}
  explicit operator bool() const;
  const nlohmann::json *raw() const { return json; }

  Node operator[](llvm::StringRef field) const;
  std::vector<Node> items() const;
  llvm::StringRef text() const;
  int64_t integer() const;
  bool flag() const;
  llvm::StringRef kind() const { return (*this)["_"].text(); }

  /// Visits this node and those inside it, but for the bodies of functions.
  void walk(llvm::function_ref<void(Node)> visit) const;

private:
  const nlohmann::json *json;
};

/// Null if `text` is not JSON. LLVM's reader takes several times as long, which
/// would show in an op's first call.
std::shared_ptr<const nlohmann::json> parseJson(llvm::StringRef text);

struct Object;
struct Frame;
using Objects = std::vector<Object>;

struct None {};
struct Ellipsis {};
/// A name that cannot be used here, and the reason.
struct Poison {
  std::string why;
  /// If it failed to join two arrays whose sizes may yet be equal, their
  /// shapes. A use of the name then requires that they are.
  Shape first, second;
};

/// An int, a float or a bool. An int stays a size for as long as it can.
struct Number {
  Operand operand;
  /// It was read from a tensor's shape.
  bool isExtent = false;
  /// It is a multiple of this tile size or else, if there is a `cap`, that
  /// size.
  mlir::Attribute multipleOf, cap;
  /// It is a loop's counter, perhaps scaled or shifted. As an index it is then
  /// outside the axis if it is negative, where other ints count from the end.
  bool isCounter = false;
  /// The span whose length it is, and which it stands for in a shape.
  mlir::Attribute span;

  /// Null unless it is one.
  mlir::Attribute size() const;
  std::optional<int64_t> constant() const;
};

/// Memory: an argument, an allocation, or a part of one.
struct Tensor {
  mlir::Value view;
  /// The view's own extents.
  Shape raw;
  /// If not negative, `folded` axes from this one on count as one.
  int foldAt = -1, folded = 1;
  Shape shape;
};

/// A tile, or a scalar that has a dtype.
struct Array {
  mlir::Value value;
  /// If it was just read from a tensor: that, then each index.
  std::shared_ptr<Objects> origin;
};

/// One piece of a range that `tiles` has cut.
struct Span {
  /// The symbol of its tile size, which no other span has. An axis of a tile
  /// with this extent runs along the span.
  mlir::Attribute size;
  /// What has been added to it, if anything.
  mlir::Value shift;
};

struct Range {
  Number start, stop, step;
};
struct Tiles {
  Number start, stop;
  /// The lengths to choose from; any if there are none.
  llvm::SmallVector<int64_t> sizes;
};
struct Grid {
  Objects axes;
};
struct Tuple {
  Objects items;
};
struct Slice {
  /// The start, the stop and the step.
  Objects parts;
};

struct Function {
  Node definition;
  /// Where its free names are looked up.
  Frame *outer;
  /// For the parameters that have one.
  std::vector<std::pair<llvm::StringRef, Object>> defaults;
  /// Its first arguments: the array whose method it is, or those of a partial.
  Objects bound;
};
/// A function that is written in C++.
struct Intrinsic {
  llvm::StringRef name;
};
/// A module, or any other object, as the attributes that the source uses.
struct Record {
  Node fields;
};
/// An op that was loaded from an op file.
struct Callee {
  Node fields;
};

/// A `mlir::Type` is a dtype.
struct Object
    : std::variant<None, Ellipsis, Poison, Number, Tensor, Array, Span, Range,
                   Tiles, Grid, Tuple, Slice, Function, Intrinsic, Record,
                   Callee, std::string, mlir::Type> {
  using variant::variant;
  template <typename T>
  const T *as() const {
    return std::get_if<T>(this);
  }
  template <typename T>
  bool is() const {
    return as<T>();
  }
};

/// The names of one call, or of one function's globals and closure.
struct Frame {
  llvm::StringMap<Object> names;
  Frame *outer = nullptr;
  /// Constants, by name, that have yet to be read.
  Node globals;
  /// Null in one of the package's own functions, whose errors are the caller's.
  mlir::StringAttr file;
};

/// "float32"
std::string dtypeName(mlir::Type type);
/// "(ROWS, 4)"
std::string shapeText(ShapeRef shape);
/// "a tensor", "None" and so on.
std::string kindName(const Object &object);
/// For a name from NumPy or PyTorch: "; write ..." and the spelling that an op
/// takes. Empty for any other.
std::string spellingHint(llvm::StringRef name);

} // namespace tilewright::frontend::python

#endif
