//===- Call.h - One call of an op from Python -------------------*- C++ -*-===//

#ifndef TILEWRIGHT_PYTHON_BINDING_CALL_H
#define TILEWRIGHT_PYTHON_BINDING_CALL_H

#include "Forecasts.h"
#include "Tensor.h"

#include <exception>
#include <memory_resource>
#include <vector>

namespace tilewright::python {

/// An op, with its signature at hand.
struct Op {
  Op(const tw::Module &module, const char *name, const char *settings);

  tw::Op handle;
  std::vector<const tw_param *> params;
  size_t numInputs;
  mutable Forecasts forecasts;
};

class Call {
public:
  /// Matches Python arguments with parameters. `self` is the `tilewright.Op`,
  /// `positional` holds `PyObject *`, and `keywords` is a dict or null.
  template <typename Sequence>
  Call(nb::handle self, const Sequence &positional, nb::handle keywords)
      : Call(self, positional.size()) {
    for (size_t i = 0; i < positional.size(); ++i)
      slots[i].object = nb::borrow(positional[i]);
    if (keywords.is_valid())
      for (auto [key, value] : nb::borrow<nb::dict>(keywords))
        bindKeyword(key, value);
  }

  /// Takes what `out=` does.
  void bindOutputs(nb::handle out);

  /// Spares an input a second export, which can take microseconds. The capsule
  /// must outlive the call.
  void reuseExport(size_t index, nb::handle capsule) {
    slots[index].exported = capsule;
  }

  size_t numOutputs() const { return slots.size() - op.numInputs; }

  /// Returns the op's outputs: None, one object or a tuple.
  nb::object run();

  /// Tunes the call's kernels, telling `listener` of the progress.
  void tune(nb::handle listener);

private:
  struct Slot {
    /// Keeps a vector of slots from zeroing their loans.
    Slot() {} // NOLINT(modernize-use-equals-default)

    /// Null if left out.
    nb::object object;
    /// Set if `object` is one.
    const View *view = nullptr;
    nb::handle exported;
    /// These two are set once `loan` holds the tensor.
    nb::handle tensor;
    const Framework *framework = nullptr;
    Loan loan;
  };

  Call(nb::handle self, size_t numPositional);
  void bindKeyword(nb::handle key, nb::handle value);

  enum class Tracer : uint8_t { None, Torch, Jax };
  /// Who would miss the call, or lose a tangent, if it just ran.
  Tracer tracer() const;
  /// One for each parameter, with None for those left out.
  nb::list objects() const;

  /// Fills `args`, or returns why some argument will not do.
  std::string convert();
  std::string convert(size_t index);
  std::string lend(size_t index, nb::handle tensor, const Framework &framework);

  /// Empty if the call's outputs cannot be foreseen.
  Form form();
  void allocateAhead();

  /// Whether the call has an output to allocate.
  bool lacksOutput() const;
  tw_call_options makeOptions();
  void finish(tw_status status);
  void *allocate(const tw_allocation &request);
  void markWritten();
  nb::object outputs();

  static int onAllocate(void *user, const tw_allocation *request, void **data);
  static void onProgress(void *user, const tw_progress *progress);
  static int onInterrupt(void *user);

  nb::handle self;
  const Op &op;

  /// Keeps a call of usual size off the heap.
  std::array<std::byte, 12288> storage;
  std::pmr::monotonic_buffer_resource arena{storage.data(), storage.size()};
  std::pmr::vector<Slot> slots;
  std::pmr::vector<tw_arg> args;

  /// The first view. Its framework allocates, and its stream runs the call.
  const Slot *lead = nullptr;
  const Framework *gpuFramework = nullptr;
  Slot scratch;
  /// Set if this call is the first of its form, and notes what it allocates.
  std::shared_ptr<Forecast> forecast;
  /// The framework cannot order its later work after ours.
  bool mustWait = false;
  nb::handle listener;
  /// What a callback threw. It cannot cross the C API.
  std::exception_ptr pending;
};

/// Raises a failed check of finished work on any device that a call has used.
void checkUsedDevices();

} // namespace tilewright::python

#endif
