//===- XlaCall.cpp - A call of an op, as an XLA program holds it ----------===//

#include "XlaCall.h"

#include <bit>
#include <mutex>
#include <unordered_map>

namespace tilewright::python::xla {

Arguments::Arguments(std::span<const int64_t> words, int32_t device) {
  auto take = [&](int64_t count) {
    if (count < 0 || count > std::ssize(words))
      throw tw::Error(TW_ERROR_ARGUMENT,
                      "the program's description of a call is cut short");
    std::span<const int64_t> taken = words.first(count);
    words = words.subspan(count);
    return taken;
  };
  auto next = [&] { return take(1)[0]; };

  // Tensors point into it, so it must never grow.
  folds.reserve(words.size());
  while (!words.empty()) {
    tw_arg &arg =
        args.emplace_back(tw_arg_of_kind(static_cast<tw_arg_kind>(next())));
    if (arg.kind == TW_ARG_INT) {
      arg.as.integer = next();
    } else if (arg.kind == TW_ARG_FLOAT) {
      arg.as.real = std::bit_cast<double>(next());
    } else if (arg.kind == TW_ARG_TENSOR) {
      tw_tensor &tensor = arg.as.tensor;
      tensor.device = device;
      tensor.dtype = static_cast<tw_dtype>(next());
      tensor.rank = static_cast<int32_t>(next());
      tensor.shape = take(tensor.rank).data();
      tensor.strides = take(tensor.rank).data();
      std::span<const int64_t> fold = take(next());
      tensor.fold = fold.empty() ? nullptr : folds.data() + folds.size();
      folds.insert(folds.end(), fold.begin(), fold.end());
    }
  }
}

namespace {

struct Ops {
  std::mutex mutex;
  std::unordered_map<int64_t, tw::Op> byDigest;
};

} // namespace

static Ops &ops() {
  // Leaked, because XLA's threads may outlive static objects.
  static auto *instance = new Ops;
  return *instance;
}

void addOp(int64_t digest, const tw::Op &op) {
  std::lock_guard lock(ops().mutex);
  ops().byDigest.try_emplace(digest, op);
}

const tw::Op &findOp(int64_t digest) {
  std::lock_guard lock(ops().mutex);
  auto found = ops().byDigest.find(digest);
  if (found == ops().byDigest.end())
    throw tw::Error(TW_ERROR_ARGUMENT,
                    "this program calls a Tilewright op that this process has "
                    "not traced; trace the function here first");
  return found->second;
}

} // namespace tilewright::python::xla
