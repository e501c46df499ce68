//===- Translator.h - The state of translating one Python op ----*- C++ -*-===//
//
// The package sends a function's syntax tree, the constants and functions that
// it names, and the ranks and dtypes of a call
// (python/tilewright/_lang/program.py). The function becomes a host body, and
// each outermost loop over spans a kernel. If nothing is left for the host to
// do, the op is that one kernel.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_FRONTEND_PYTHON_TRANSLATOR_H
#define TILEWRIGHT_FRONTEND_PYTHON_TRANSLATOR_H

#include "frontend/Frontend.h"
#include "frontend/python/Objects.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tilewright::frontend::python {

/// Sizes that the function turns out to need equal. Each that is found starts
/// the translation again, which then writes one size for both.
struct Equations {
  /// For an argument's extent, what stands for it throughout.
  llvm::DenseMap<mlir::Attribute, mlir::Attribute> global;
  /// By a kernel's number, those that a check before its launch makes equal.
  std::map<size_t, llvm::MapVector<mlir::Attribute, mlir::Attribute>> local;
};
struct Restart {};

/// A variable that no source can name: whether the loop at hand has met its
/// `break`. The trips after that one are skipped.
inline constexpr llvm::StringLiteral kBroke = " broke";
/// Whether a statement has a "Break" or a "Continue" of the loop around it.
bool hasJump(Node statement, llvm::StringRef kind);

/// What a span's symbol stands for.
struct SpanInfo {
  mlir::Attribute size;
  llvm::SmallVector<int64_t> choices;
  /// The first position of the piece at hand.
  Number start;
  /// The end of the whole range.
  Number stop;
  /// If known, a size that is zero unless a piece can reach past `stop` without
  /// reaching past its cap. It has only tile sizes, so it costs nothing to ask.
  mlir::Attribute leftover;
  /// The loop that made it, and whether that has ended. A loop that runs again,
  /// as in a function that is called twice, takes its span up again.
  Node loop;
  bool hasEnded = false;
};

/// An outermost loop over spans or a grid.
struct Kernel {
  /// Holds the body, in the host's block, until it is outlined.
  mlir::Operation *holder;
  /// In the order written: the number of programs, the op that gives this
  /// program's place, and whether the axis is one of spans.
  struct Axis {
    mlir::Attribute extent;
    tile::ProgramIdOp id;
    bool isCut;
  };
  llvm::SmallVector<Axis> axes;
  std::vector<SpanInfo> spans;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Type>, mlir::Value> views;
  llvm::DenseSet<std::pair<mlir::Attribute, mlir::Attribute>> checked;
  /// Set once the body is complete.
  mlir::ArrayAttr grid, tunables;

  mlir::Block &body() const { return holder->getRegion(0).front(); }
};

/// The tunables of a kernel's spans, with defaults that suit the tiles they
/// shape.
mlir::ArrayAttr chooseTileSizes(const Kernel &kernel);

/// Erases what has no use and no effect, values that loops carry included.
void eraseUnused(mlir::Operation *root);

class Translator {
public:
  Translator(mlir::ModuleOp module, Sources &sources, Node program,
             Equations &equations);
  /// Returns what `Translation::results` holds.
  std::string run();

private:
  /// How a block of statements ended.
  struct Outcome {
    enum Flow : uint8_t { Next, Continued, Returned, Raised } flow = Next;
    Object value;
  };
  /// A call has failed a check that no call can pass.
  struct Stop {};
  using Keywords = std::vector<std::pair<llvm::StringRef, Object>>;
  using Names = llvm::SetVector<llvm::StringRef>;

  template <typename... Parts>
  [[noreturn]] void fail(const Parts &...parts) {
    refuse(b.getLoc(), parts...);
  }
  template <typename T>
  const T &expect(const Object &object, llvm::StringRef what,
                  llvm::StringRef kind) {
    if (!object.is<T>())
      fail(what, " must be ", kind, ", but is ", kindName(object));
    return *object.as<T>();
  }
  void locate(Node node);
  mlir::Attribute sizeOf(int64_t value) const;
  Number integer(int64_t value) const { return {Operand(sizeOf(value))}; }
  Number boolean(bool value) { return {Operand(b.getBoolAttr(value))}; }
  /// An identifier of ASCII that nothing else has.
  mlir::StringAttr freshName(llvm::StringRef wanted);

  // The op as a whole: Program.cpp and Outline.cpp.
  Object decode(Node constant);
  Object addParameter(Node argument);
  llvm::json::Value addResults(const Object &result);
  void outline(Kernel &kernel);
  bool becomeKernel(Kernel &kernel);
  void finishSignature();
  mlir::Value copyIn(mlir::Value value, mlir::Region &region,
                     mlir::IRMapping &copies,
                     llvm::function_ref<mlir::Value(mlir::Value)> capture);

  // Statements.cpp, Control.cpp and Loops.cpp.
  Outcome run(llvm::ArrayRef<Node> statements);
  Outcome run(Node statement);
  void assign(Node target, const Object &value);
  Outcome runAssert(Node test, Node message);
  Outcome runIf(Node statement, const Operand &condition,
                llvm::ArrayRef<Node> rest);
  Outcome runFor(Node statement);
  Outcome runWhile(Node statement);
  Outcome runTrip(Node statement);
  void runLoopBody(Node statement);
  /// Without `updates`, `x += 1` does not count.
  static Names assignedIn(Node node, bool updates = true);
  Names changedIn(Node loop);
  void poison(const Names &names, const llvm::Twine &why);
  /// Calls `build` with the values that a loop starts from, until it gives back
  /// values of the same types. It must call `enter` with those of a trip, and
  /// `leave` for what to yield, and return the loop.
  using Enter = llvm::function_ref<void(mlir::ValueRange)>;
  using Leave = llvm::function_ref<Values()>;
  void
  carry(Node statement,
        llvm::function_ref<mlir::Operation *(mlir::ValueRange, Enter, Leave)>
            build);
  /// The type that holds both, as a number or an array. Nothing if there is
  /// none.
  struct Slot {
    mlir::Type type;
    bool weak;
    bool operator==(const Slot &) const = default;
  };
  std::optional<llvm::SmallVector<Slot>> joinSlots(const Object &first,
                                                   const Object &second);
  Poison unjoined(const Object &first, const Object &second,
                  const llvm::Twine &why);
  [[noreturn]] void refuseUse(const Poison &poison);
  void flatten(const Object &object, llvm::ArrayRef<Slot> &slots,
               Values &values);
  Object rebuild(const Object &like, llvm::ArrayRef<Slot> &slots,
                 mlir::ValueRange &values);

  // Expressions.cpp and Calls.cpp.
  Object evaluate(Node node);
  Object evaluateKind(Node node);
  Object evaluatePure(Node node);
  Objects evaluateAll(Node list);
  Object lookup(llvm::StringRef name);
  Object attribute(const Object &object, llvm::StringRef name);
  Object subscript(const Object &object, const Object &index);
  Object binary(llvm::StringRef op, Node leftNode, const Object &left,
                Node rightNode);
  Object compare(llvm::StringRef op, const Object &left, const Object &right);
  Object choose(const Operand &condition, const Object &yes, const Object &no);
  Object comprehend(Node node);
  Objects itemsOf(const Object &object);
  Operand truth(const Object &object);
  Object define(Node definition);
  Object call(const Object &callee, Objects args,
              const Keywords &keywords = {});
  Object callFunction(const Function &function, Objects args,
                      const Keywords &keywords);
  Object launch(const Callee &callee, const Objects &args,
                const Keywords &keywords);
  tile::KernelOp import(const Callee &callee);
  Object callIntrinsic(llvm::StringRef name, const Objects &args);

  // Arithmetic.cpp and Sizes.cpp.
  Operand operandOf(const Object &object);
  mlir::Value arrayOf(const Object &object);
  mlir::Value indexOf(const Object &object);
  Object elementwise(llvm::StringRef name, const Objects &args);
  void checkFits(const Operand &operand, mlir::Type element);
  Object foldNumbers(llvm::StringRef name, const Objects &args);
  Object onNumbers(llvm::StringRef name, const Objects &args);
  Object arithmetic(llvm::StringRef op, const Object &left,
                    const Object &right);
  Object convert(const Object &object, mlir::Type type, bool weak);
  mlir::Value valueOfSize(mlir::Attribute size);
  bool isDefinedByValue(mlir::Attribute size) const;
  mlir::Attribute asSize(const Object &object, llvm::StringRef what);
  /// The same in a shape, where a span's length may stand.
  mlir::Attribute asExtent(const Object &object);
  Shape asShape(const Object &object);
  Object shapeObject(ShapeRef shape, bool isTensor);
  mlir::Attribute tileExtent(mlir::Attribute size);
  /// Unless they are one size already, arranges that they will be, and
  /// restarts.
  void equate(mlir::Attribute first, mlir::Attribute second);
  /// The same where nothing depends on their being written alike.
  void requireEqual(mlir::Attribute first, mlir::Attribute second,
                    const llvm::Twine &message);
  bool substituteGlobally(mlir::Attribute first, mlir::Attribute second);
  Shape broadcastShapes(ShapeRef first, ShapeRef second);
  mlir::Value broadcastArray(mlir::Value value, ShapeRef shape);
  std::optional<mlir::Attribute> difference(const Number &stop,
                                            const Number &start);

  // Kernels.cpp.
  void runKernel(const Objects &axes, llvm::ArrayRef<llvm::StringRef> names,
                 llvm::function_ref<void(const Objects &)> body);
  void finishGrid();
  SpanInfo &addSpan(const Tiles &tiles, llvm::StringRef name, Node loop = {});
  void placeSpan(SpanInfo &span, const Tiles &tiles, mlir::Value start);
  const SpanInfo *findSpan(mlir::Attribute extent) const;
  /// `item`, or the span `t` if it is the slice `t.start:t.stop`.
  Object asSpan(const Object &item);
  Number spanStop(const SpanInfo &span);
  mlir::Value spanIndex(const Span &span);
  Number lengthOf(const Object &extent);
  /// Null if no element of a tile of `shape` can be past a span's end along
  /// `axis`.
  mlir::Value inSpan(ShapeRef shape, size_t axis, mlir::Attribute leftover);
  mlir::Value inSpans(ShapeRef shape);
  /// `value`, with `fill` wherever `axis` has gone past the end of its span.
  mlir::Value maskTail(mlir::Value value, size_t axis, mlir::Value fill);
  void needKernel(llvm::StringRef what);

  // Indexing.cpp and Tensors.cpp.
  struct Pick;
  struct Selection;
  Selection select(ShapeRef shape, const Objects &index, bool isTensor);
  mlir::Value positionIn(mlir::Attribute extent, const Object &index);
  void checkIndex(const Number &index, mlir::Attribute extent);
  void checkWindow(const Number &start, const Number &stop,
                   mlir::Attribute extent);
  Pick pickSlice(const Slice &slice, mlir::Attribute extent);
  Values spreadIndices(const Selection &selection);
  Place placeOf(const Tensor &tensor, const Selection &selection);
  Object read(const Tensor &tensor, const Objects &index);
  /// With a `kind` it is an atomic, and gives the earlier values.
  Object write(const Tensor &tensor, const Objects &index, const Object &value,
               const Object &where, std::optional<tile::AtomicKind> kind = {},
               bool updates = false, const Object &expected = None());
  void checkWriters(const Place &place, mlir::Value value, bool updates,
                    bool isGathered);
  Object indexArray(const Array &array, const Objects &index);
  /// An array that was read with only integers and whole axes, as a tensor and
  /// indices again.
  std::optional<Objects> composeIndex(const Array &array, const Objects &index);
  mlir::Value viewInKernel(const Tensor &tensor);
  Tensor makeTensor(mlir::Value view, Shape raw, int foldAt = -1,
                    int folded = 1);
  Tensor allocate(ShapeRef shape, mlir::Type element);
  void fill(const Tensor &tensor, const Object &value);
  Tensor sliceTensor(const Tensor &tensor, const Objects &index);
  Tensor permuteTensor(const Tensor &tensor, const Axes &order);
  Tensor reshapeTensor(const Tensor &tensor, const Objects &shape);
  mlir::Attribute unfold(mlir::Attribute size) const;
  /// Builds on the host, before the kernel if one is open.
  template <typename Build>
  auto onHost(Build build) {
    mlir::OpBuilder::InsertionGuard guard(b);
    if (kernel)
      b.setInsertionPoint(kernel->holder);
    llvm::SaveAndRestore outside(kernel, static_cast<Kernel *>(nullptr));
    return build();
  }

  // ArrayFunctions.cpp.
  Axes asAxes(const Object &object, size_t rank);
  Array arange(const Range &range);
  Object permute(const Object &object, const Object &order);
  mlir::Value regroup(mlir::Value value, llvm::ArrayRef<Shape> before,
                      llvm::ArrayRef<Shape> after);
  Object reshape(const Object &object, const Object &shape);
  Object matmul(const Object &left, const Object &right, bool tf32);
  Object combine(bool isScan, const Objects &args);
  void print(Node call);

  // Order.cpp.

  Object sort(const Objects &args);
  Object placeOfBest(const Objects &args);

  mlir::ModuleOp module;
  Sources &sources;
  Node program;
  Equations &equations;
  Builder b;
  tile::KernelOp entry;

  std::deque<Frame> frames;
  Frame *frame = nullptr;
  llvm::DenseMap<int64_t, Frame *> globals;
  /// By the text of their file, then by name.
  llvm::StringMap<llvm::StringMap<tile::KernelOp>> imported;
  llvm::StringSet<> usedNames;

  struct Parameter {
    mlir::StringAttr name;
    /// Of an int: the symbol that it binds if a shape or a grid depends on it.
    mlir::StringAttr symbol;
    mlir::Attribute defaultValue;
    bool isOutput = false;
    mlir::StringAttr reuses;
  };
  llvm::SmallVector<Parameter> parameters;
  /// The symbols of the arguments' extents, and whether each is 1 in this call.
  llvm::MapVector<mlir::Attribute, bool> extents;
  /// The symbols that stand for an integer of the host's, and those that stand
  /// for the product of some axes.
  llvm::DenseMap<mlir::Attribute, mlir::Value> valueSymbols;
  llvm::MapVector<mlir::Attribute, Shape> foldSymbols;
  /// The allocations that may be the very argument that they are like.
  llvm::DenseMap<mlir::Value, mlir::Value> mayReuse;

  std::deque<Kernel> kernels;
  Kernel *kernel = nullptr;
  /// For a load, the spans along which it gives zeros past the end, each with
  /// the `leftover` that must be zero for that.
  llvm::DenseMap<mlir::Operation *,
                 llvm::SmallDenseMap<mlir::Attribute, mlir::Attribute>>
      zeroPadded;
  /// The loops and conditions of run time that are open, and the same on the
  /// host.
  unsigned branches = 0, hostBranches = 0;
  /// Whether the function at hand is inside one of its own loops.
  bool inLoop = false;
  /// The name that the source has for the function that it is about to call.
  llvm::StringRef calledAs;
  /// The place of the last `return` that ran.
  mlir::LocationAttr returnedAt;
  unsigned depth = 0;
  int64_t steps = 0;
};

} // namespace tilewright::frontend::python

#endif
