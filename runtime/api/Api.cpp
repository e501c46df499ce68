//===- Api.cpp - The entry points of tilewright.h -------------------------===//

#include "runtime/api/Handles.h"
#include "runtime/cuda/Context.h"
#include "runtime/cuda/Resources.h"
#include "runtime/store/Bundle.h"
#include "runtime/store/TuningFile.h"
#include "runtime/support/Counters.h"
#include "runtime/tune/Mode.h"

using namespace tilewright;
using namespace tilewright::rt;

namespace {

thread_local std::string lastError;

static_assert(TW_ERROR_ARGUMENT == 1 + int(ErrorKind::Argument) &&
              TW_ERROR_INTERRUPTED == 1 + int(ErrorKind::Interrupted));

tw_status keep(tw_status status, const char *message) noexcept {
  try {
    lastError = message;
  } catch (const std::bad_alloc &) {
    lastError.clear();
  }
  return status;
}

Op::Args argsOf(const tw_arg *args, size_t count) {
  return {count ? nonNull(args, "args") : args, count};
}

template <typename T>
const T *itemAt(const std::vector<T> &items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

bool isDType(tw_dtype type) { return unsigned(type) < kDTypes.size(); }

} // namespace

tw_status tilewright::rt::reportException() noexcept {
  try {
    throw;
  } catch (const Error &error) {
    return keep(tw_status(1 + int(error.kind())), error.what());
  } catch (const std::bad_alloc &) {
    return keep(TW_ERROR_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception &error) {
    return keep(TW_ERROR_INTERNAL, error.what());
  } catch (...) {
    return keep(TW_ERROR_INTERNAL, "an unknown exception was thrown");
  }
}

const char *tw_last_error() { return lastError.c_str(); }
const char *tw_version() { return TILEWRIGHT_VERSION; }

const char *tw_dtype_name(tw_dtype dtype) {
  return isDType(dtype) ? kDTypes[dtype].name.data() : nullptr;
}

size_t tw_dtype_size(tw_dtype dtype) {
  return isDType(dtype) ? byteSize(DType(dtype)) : 0;
}

tw_status tw_module_load_bundle(const char *path, tw_module **module) {
  return guardedOnOwnStack([&] {
    *nonNull(module, "module") = nullptr;
    *module = new tw_module{loadBundle(nonNull(path, "path"))};
  });
}

tw_status tw_module_from_bundle(const void *data, size_t size,
                                tw_module **module) {
  return guardedOnOwnStack([&] {
    *nonNull(module, "module") = nullptr;
    std::string_view bytes(static_cast<const char *>(nonNull(data, "data")),
                           size);
    *module = new tw_module{unpackBundle(bytes, "the bundle")};
  });
}

void tw_module_release(tw_module *module) { delete module; }

size_t tw_module_num_ops(const tw_module *module) {
  return module ? module->module->publicOps().size() : 0;
}

const char *tw_module_op_name(const tw_module *module, size_t index) {
  if (index >= tw_module_num_ops(module))
    return nullptr;
  const Module &own = *module->module;
  return own.plan().ops[own.publicOps()[index]].name.c_str();
}

const char *tw_module_fingerprint(const tw_module *module) {
  return module ? module->module->source().fingerprint().c_str() : nullptr;
}

tw_status tw_op_create(tw_module *module, const char *name,
                       const char *settings, tw_op **op) {
  return guardedOnOwnStack([&] {
    *nonNull(op, "op") = nullptr;
    *op = new tw_op{Op(nonNull(module, "module")->module, name ? name : "",
                       settings ? settings : "")};
  });
}

void tw_op_release(tw_op *op) { delete op; }

const char *tw_op_name(const tw_op *op) {
  return op ? op->op.plan().name.c_str() : nullptr;
}

size_t tw_op_num_params(const tw_op *op) {
  return op ? op->signature.params.size() : 0;
}

size_t tw_op_num_outputs(const tw_op *op) {
  return op ? op->signature.numOutputs : 0;
}

const tw_param *tw_op_param(const tw_op *op, size_t index) {
  return op ? itemAt(op->signature.params, index) : nullptr;
}

size_t tw_op_num_symbols(const tw_op *op) {
  return op ? op->signature.symbols.size() : 0;
}

const tw_symbol *tw_op_symbol(const tw_op *op, size_t index) {
  return op ? itemAt(op->signature.symbols, index) : nullptr;
}

tw_status tw_call(const tw_op *op, const tw_arg *args, size_t num_args,
                  const tw_call_options *options) {
  return guarded([&] {
    nonNull(op, "op")->op.call(argsOf(args, num_args), readOptions(options));
  });
}

tw_status tw_infer(const tw_op *op, const tw_arg *args, size_t num_args,
                   tw_output *outputs) {
  return guarded([&] {
    if (tw_op_num_outputs(op))
      nonNull(outputs, "outputs");
    nonNull(op, "op")->op.infer(argsOf(args, num_args), outputs);
  });
}

tw_status tw_scratch_size(const tw_op *op, const tw_arg *args, size_t num_args,
                          size_t *bytes) {
  return guarded([&] {
    *nonNull(bytes, "bytes") =
        nonNull(op, "op")->op.scratchSize(argsOf(args, num_args));
  });
}

tw_status tw_check(int32_t device) {
  return guarded([&] {
    if (device != TW_DEVICE_CPU)
      ContextScope(device).context().errorWords().raise();
  });
}

tw_status tw_synchronize(int32_t device, void *stream) {
  return guarded([&] {
    if (device == TW_DEVICE_CPU)
      return;
    ContextScope scope(device);
    synchronize(static_cast<CUstream>(stream));
    scope.context().errorWords().raise();
  });
}

tw_status tw_set_tuning(tw_tuning mode) {
  return guarded([&] { setProcessTuning(mode); });
}

tw_tuning tw_get_tuning() {
  tw_tuning mode = TW_TUNING_EXPLICIT;
  guarded([&] { mode = resolveTuning(TW_TUNING_DEFAULT); });
  return mode;
}

tw_status tw_tune(const tw_op *op, const tw_arg *args, size_t num_args,
                  const tw_call_options *options) {
  return guarded([&] {
    nonNull(op, "op")->op.tune(argsOf(args, num_args), readOptions(options));
  });
}

tw_status tw_module_load_tuning(tw_module *module, const char *path) {
  return guardedOnOwnStack([&] {
    Module &own = *nonNull(module, "module")->module;
    for (const Winner &winner :
         readTuningFile(own.plan(), nonNull(path, "path")))
      own.winners().add(winner);
  });
}

tw_status tw_module_save_tuning(const tw_module *module, const char *path) {
  return guardedOnOwnStack([&] {
    Module &own = *nonNull(module, "module")->module;
    writeTuningFile(own.plan(), own.winners().all(), nonNull(path, "path"));
  });
}

tw_status tw_device_count(int32_t *count) {
  return guarded([&] {
    *nonNull(count, "count") = 0;
    *count = deviceCount();
  });
}

void tw_get_counters(tw_counters *counters) {
  if (!counters)
    return;
  tw_counters all = {counters->size, total(Counter::Compiles),
                     total(Counter::Tunings), total(Counter::CacheHits),
                     total(Counter::Launches)};
  std::memcpy(counters, &all, std::min(counters->size, sizeof(all)));
}
