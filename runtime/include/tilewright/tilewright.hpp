//===- tilewright.hpp - The C API with RAII and exceptions ------*- C++ -*-===//
//
// Header-only, for C++17 and later. `Module::load`, `fromSource`, `warnings`
// and `source`, and `Op::emit`, need libtilewright; the rest needs only the
// runtime library.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_TILEWRIGHT_HPP
#define TILEWRIGHT_TILEWRIGHT_HPP

#include "tilewright/compiler.h"
#include "tilewright/tilewright.h"

#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tw {

class Error : public std::runtime_error {
public:
  Error(tw_status status, const char *message)
      : std::runtime_error(message), code(status) {}
  tw_status status() const { return code; }

private:
  tw_status code;
};

/// Throws unless `status` is TW_OK.
inline void check(tw_status status) {
  if (status != TW_OK)
    throw Error(status, tw_last_error());
}

namespace detail {
/// Takes ownership of `text`.
inline std::string takeText(char *text) {
  return std::unique_ptr<char, void (*)(char *)>(text, tw_text_release).get();
}
} // namespace detail

/// A `tw_arg` made from a tensor, a number or nothing.
struct Arg : tw_arg {
  Arg() : tw_arg(tw_arg_of_kind(TW_ARG_NONE)) {}
  Arg(const tw_arg &arg) : tw_arg(arg) {}
  Arg(const tw_tensor &tensor) : tw_arg(tw_arg_tensor(tensor)) {}
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Arg(T value)
      : tw_arg(std::is_integral_v<T>
                   ? tw_arg_int(static_cast<int64_t>(value))
                   : tw_arg_float(static_cast<double>(value))) {}
};
static_assert(sizeof(Arg) == sizeof(tw_arg));

/// A borrowed list of arguments, for use as a function's parameter.
class Args {
public:
  Args(const tw_arg *data, size_t size) : data(data), size(size) {}
  Args(const std::initializer_list<Arg> &list)
      : Args(list.begin(), list.size()) {}
  Args(const std::vector<Arg> &list) : Args(list.data(), list.size()) {}

  const tw_arg *data;
  size_t size;
};

struct CallOptions : tw_call_options {
  explicit CallOptions(void *onStream = nullptr) : tw_call_options() {
    size = sizeof(tw_call_options);
    stream = onStream;
  }
};

class Op {
public:
  /// Takes ownership of `op`.
  explicit Op(tw_op *op) : handle(op, tw_op_release) {}
  tw_op *get() const { return handle.get(); }

  std::string_view name() const { return tw_op_name(get()); }
  size_t numParams() const { return tw_op_num_params(get()); }
  const tw_param &param(size_t index) const {
    if (index >= numParams())
      throw Error(TW_ERROR_ARGUMENT, "there is no such parameter");
    return *tw_op_param(get(), index);
  }

  void operator()(Args args, const CallOptions &options = CallOptions()) const {
    check(tw_call(get(), args.data, args.size, &options));
  }

  void tune(Args args, const CallOptions &options = CallOptions()) const {
    check(tw_tune(get(), args.data, args.size, &options));
  }

  std::vector<tw_output> infer(Args args) const {
    std::vector<tw_output> outputs(tw_op_num_outputs(get()));
    check(tw_infer(get(), args.data, args.size, outputs.data()));
    return outputs;
  }

  size_t scratchSize(Args args) const {
    size_t bytes = 0;
    check(tw_scratch_size(get(), args.data, args.size, &bytes));
    return bytes;
  }

  std::string emit(const std::string &arch,
                   tw_stage stage = TW_STAGE_PTX) const {
    char *text = nullptr;
    check(tw_emit(get(), arch.c_str(), stage, &text));
    return detail::takeText(text);
  }

private:
  std::shared_ptr<tw_op> handle;
};

class Module {
public:
  /// Takes ownership of `module`.
  explicit Module(tw_module *module) : handle(module, tw_module_release) {}
  tw_module *get() const { return handle.get(); }

  static Module load(const std::string &file,
                     const tw_compile_options *options = nullptr) {
    tw_module *module = nullptr;
    check(tw_module_load(file.c_str(), options, &module));
    return Module(module);
  }

  static Module fromSource(std::string_view source, const char *path = nullptr,
                           const tw_compile_options *options = nullptr) {
    tw_module *module = nullptr;
    check(tw_module_from_source(source.data(), source.size(), path, options,
                                &module));
    return Module(module);
  }

  static Module loadBundle(const std::string &path) {
    tw_module *module = nullptr;
    check(tw_module_load_bundle(path.c_str(), &module));
    return Module(module);
  }

  Op op(const char *name = nullptr, const char *settings = nullptr) const {
    tw_op *created = nullptr;
    check(tw_op_create(get(), name, settings, &created));
    return Op(created);
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all;
    while (const char *warning = tw_module_warning(get(), all.size()))
      all.emplace_back(warning);
    return all;
  }

  std::string source() const {
    char *text = nullptr;
    check(tw_module_source(get(), &text));
    return detail::takeText(text);
  }

  void loadTuning(const std::string &path) const {
    check(tw_module_load_tuning(get(), path.c_str()));
  }

  void saveTuning(const std::string &path) const {
    check(tw_module_save_tuning(get(), path.c_str()));
  }

private:
  std::shared_ptr<tw_module> handle;
};

inline void synchronize(int32_t device, void *stream = nullptr) {
  check(tw_synchronize(device, stream));
}

inline tw_counters counters() {
  tw_counters totals = {sizeof(tw_counters), 0, 0, 0, 0};
  tw_get_counters(&totals);
  return totals;
}

} // namespace tw

#endif
