//===- Replay.cpp - Repeating a launch without working it out again -------===//

#include "runtime/call/Replay.h"

#include "runtime/Convert.h"
#include "runtime/call/Bind.h"
#include "runtime/cuda/Kernel.h"
#include "runtime/support/Counters.h"

#include <algorithm>
#include <utility>

namespace tilewright::rt {

namespace {

constexpr size_t kMemos = 64;

bool readsParameter(const OpPlan &op, const Expr &expr) {
  if (expr.kind == Expr::Kind::Slot)
    return bareSymbol(op, expr) < 0;
  return std::ranges::any_of(expr.operands, [&](const Expr &operand) {
    return readsParameter(op, operand);
  });
}

uintptr_t addressOf(const tw_arg &arg) {
  return reinterpret_cast<uintptr_t>(arg.as.tensor.data);
}

} // namespace

struct Replay::Memo {
  /// A kernel parameter that is an argument's address or float.
  struct Patch {
    uint8_t param;
    uint8_t arg;
    DType type;
  };
  /// The memory of a tensor, relative to its address.
  struct Reach {
    uintptr_t begin;
    uintptr_t end;
    uint8_t arg;
    bool written;
    /// The argument that it is the very same view as, or -1.
    int16_t reuses;
  };

  size_t size;
  const Context *context;
  const Kernel *kernel;
  std::array<uint32_t, 3> blocks;
  uint8_t numPatches;
  uint8_t numReaches;
  Patch patches[kMaxParams];
  Reach reaches[kMaxArgs];
  int64_t words[kMaxWords];
  uint64_t values[kMaxParams];
};

bool Replay::suits(const OpPlan &op) {
  // A float is not part of a call's form, so no size may depend on one. Nor
  // can a tensor map be patched.
  bool suits = op.isKernel() && !op.multiplies && op.params.size() <= kMaxArgs;
  for (const Expr &extent : op.grid)
    suits &= !readsParameter(op, extent);
  for (const Param &param : op.params)
    for (const Axis &axis : param.axes)
      suits &= !readsParameter(op, axis.extent);
  return suits;
}

Replay::Replay(const Run &run, Op::Args args) : run(run), args(args) {
  if (!run.op.replayId() || run.options.on_launch ||
      args.size() > run.op.plan().params.size())
    return;
  words[size++] = run.op.replayId();
  words[size++] = int64_t(run.op.module().winners().epoch()) << 8 | run.tuning;
  for (size_t i = 0; i < args.size(); ++i) {
    if (!addArgument(i)) {
      size = 0;
      return;
    }
  }
}

bool Replay::addArgument(size_t index) {
  const tw_arg &arg = args[index];
  if (size + 2 > kMaxWords)
    return false;
  int64_t *out = words + size;
  if (arg.kind != TW_ARG_TENSOR) {
    out[0] = static_cast<uint32_t>(arg.kind);
    out[1] = arg.kind == TW_ARG_INT ? arg.as.integer : 0;
    size += 2;
    return true;
  }

  const tw_tensor &tensor = arg.as.tensor;
  const Param &param = run.op.plan().params[index];
  size_t rank = static_cast<uint32_t>(tensor.rank);
  size_t folds = tensor.fold ? param.axes.size() : 0;
  if (tensor.device < 0 || !tensor.data || (rank && !tensor.shape) ||
      size + 2 + 2 * rank + folds > kMaxWords)
    return false;
  bool inPlace = param.reuses >= 0 &&
                 args[param.reuses].kind == TW_ARG_TENSOR &&
                 args[param.reuses].as.tensor.data == tensor.data;
  uint64_t flags = addressOf(arg) % kVectorBytes << 3 | inPlace << 2 |
                   bool(tensor.strides) << 1 | bool(tensor.fold);
  *out++ = static_cast<int64_t>(flags << 40 | rank << 32 | TW_ARG_TENSOR);
  *out++ = int64_t(tensor.device) << 32 | static_cast<uint32_t>(tensor.dtype);
  for (size_t i = 0; i < rank; ++i) {
    *out++ = tensor.shape[i];
    *out++ = tensor.strides ? tensor.strides[i] : 0;
  }
  size = std::copy_n(tensor.fold, folds, out) - words;
  return true;
}

Replay::Memo &Replay::slot() const {
  // A plain pointer, which stays safe to use while the thread is exiting.
  thread_local Memo *memos = nullptr;
  struct Owner {
    ~Owner() { delete[] std::exchange(memos, nullptr); }
  };
  if (!memos) [[unlikely]] {
    thread_local Owner owner;
    memos = new Memo[kMemos]();
  }
  std::string_view bytes(reinterpret_cast<const char *>(words),
                         size * sizeof(int64_t));
  return memos[hashBytes(bytes) % kMemos];
}

bool Replay::viewsAreApart(const Memo &memo) const {
  std::span reaches(memo.reaches, memo.numReaches);
  for (const Memo::Reach &later : reaches) {
    uintptr_t address = addressOf(args[later.arg]);
    for (const Memo::Reach *earlier = memo.reaches; earlier != &later;
         ++earlier) {
      uintptr_t other = addressOf(args[earlier->arg]);
      if ((later.written || earlier->written) && later.reuses != earlier->arg &&
          address + later.begin < other + earlier->end &&
          other + earlier->begin < address + later.end)
        return false;
    }
  }
  return true;
}

bool Replay::launch() const {
  if (size == 0)
    return false;
  const Memo &memo = slot();
  if (memo.size != size || !std::equal(words, words + size, memo.words) ||
      !viewsAreApart(memo))
    return false;
  ContextScope scope(memo.context->gpu().ordinal);
  if (&scope.context().forStream(run.stream()) != memo.context)
    return false;
  scope.context().errorWords().raise();

  uint64_t values[kMaxParams];
  std::copy_n(memo.values, memo.kernel->parameters().size(), values);
  for (const Memo::Patch &patch : std::span(memo.patches, memo.numPatches)) {
    const tw_arg &arg = args[patch.arg];
    values[patch.param] = arg.kind == TW_ARG_TENSOR
                              ? addressOf(arg)
                              : encodeReal(patch.type, arg.as.real);
  }
  memo.kernel->launch(values, memo.blocks, run.stream());
  count(Counter::Launches);
  return true;
}

void Replay::remember(const Frame &frame) const {
  const Run::Launched &launched = run.launched;
  if (size == 0 || !launched.kernel || !launched.lasting ||
      launched.kernel->parameters().size() > kMaxParams)
    return;
  auto kindOf = [&](size_t index) {
    return index < args.size() ? args[index].kind : TW_ARG_NONE;
  };
  for (size_t i = 0; i < frame.op.params.size(); ++i)
    if (frame.views[i].present() && kindOf(i) != TW_ARG_TENSOR)
      return;

  const Kernel &kernel = *launched.kernel;
  Grid grid(frame);
  std::array<uint32_t, 3> blocks = kernel.blocks(grid);
  Memo &memo = slot();
  memo.size = std::copy_n(words, size, memo.words) - memo.words;
  memo.context = run.context;
  memo.kernel = &kernel;
  memo.blocks = blocks;
  kernel.pack(frame, grid, 0, memo.values);

  memo.numPatches = 0;
  uint8_t position = 0;
  for (const KernelParam &param : kernel.parameters()) {
    if ((param.kind == KernelParam::Kind::Address &&
         kindOf(param.index) == TW_ARG_TENSOR) ||
        (param.kind == KernelParam::Kind::Scalar &&
         kindOf(param.index) == TW_ARG_FLOAT))
      memo.patches[memo.numPatches++] = {
          position, uint8_t(param.index),
          frame.typeOf(frame.op.params[param.index].type)};
    ++position;
  }

  memo.numReaches = 0;
  for (size_t i = 0; i < args.size(); ++i) {
    if (kindOf(i) != TW_ARG_TENSOR)
      continue;
    const Param &param = frame.op.params[i];
    uintptr_t address = addressOf(args[i]);
    View::Span span =
        param.isView
            ? frame.views[i].span()
            : View::Span{address,
                         address + byteSize(frame.scalarParam(i).storedAs)};
    memo.reaches[memo.numReaches++] = {
        span.begin - address, span.end - address, uint8_t(i),
        param.role != Param::Role::In,
        int16_t(isReused(frame, i) ? param.reuses : -1)};
  }
}

} // namespace tilewright::rt
