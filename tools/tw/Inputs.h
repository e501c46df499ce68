//===- Inputs.h - From the command line to arguments ------------*- C++ -*-===//

#ifndef TILEWRIGHT_TOOLS_TW_INPUTS_H
#define TILEWRIGHT_TOOLS_TW_INPUTS_H

#include "tools/tw/Array.h"

namespace tilewright::tool {

/// One argument: an array, a number, or nothing.
struct Value {
  std::optional<Array> array;
  tw_arg number = tw_arg_of_kind(TW_ARG_NONE);
};

/// A value for each parameter from `--in`, with zeroed outputs. An optional
/// output is there only if `--in`, `--out` or `--expect` names it.
std::vector<Value> readInputs(const Op &op, const Options &options,
                              bool makeUpMissing);

/// One `--in` as an `--arg` would say it, with no value for a tensor of no
/// given shape.
std::string describeInput(const std::string &text);

/// The parameter and value of "NAME=VALUE".
std::pair<size_t, std::string> splitNamed(const OpPlan &op,
                                          const std::string &text);

/// Arguments on the CPU, which point into `values`.
std::vector<tw_arg> hostArgs(std::vector<Value> &values);

} // namespace tilewright::tool

#endif
