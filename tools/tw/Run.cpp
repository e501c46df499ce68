//===- Run.cpp - tw run and tw tune ---------------------------------------===//

#include "runtime/store/TuningFile.h"
#include "runtime/tune/Compare.h"
#include "tools/tw/GpuCall.h"

namespace tilewright::tool {

namespace {

constexpr size_t kShown = 6;

void interpret(const Op &op, std::vector<Value> &values) {
  op.call(hostArgs(values), TW_CALL_OPTIONS_INIT);
}

void show(const Param &param, const Array &array) {
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(array.size(), kShown); ++i) {
    char text[32];
    std::snprintf(text, sizeof(text), isFloat(array.type) ? "%.6g" : "%.0f",
                  array.at(i));
    items.emplace_back(text);
  }
  if (array.size() > kShown)
    items.emplace_back("...");
  say(stdout, param.name, ": ", array.describe(), " = [", join(items), "]");
}

void compare(const Param &param, const Array &found, const Array &expected,
             std::string_view source) {
  if (found.shape != expected.shape)
    fail(ErrorKind::Data, "'", param.name, "' is ", found.describe(), ", but ",
         source, " has ", expected.describe());
  if (auto mismatch = findMismatch(found.type, expected.bytes, found.bytes))
    fail(ErrorKind::Data, "'", param.name, "' has ", mismatch->found,
         " at element ", mismatch->index, ", where ", source, " has ",
         mismatch->expected);
  say(stdout, param.name, ": agrees with ", source);
}

} // namespace

void runCommand(const Options &options) {
  std::unique_ptr<Op> op = loadOp(options);
  const OpPlan &plan = op->plan();
  if (options.check)
    compilerOf(op->module(), "--check");
  std::vector<Value> values = readInputs(*op, options, options.random);
  std::vector<Value> reference;

  std::string whyCpu;
  if (int device = chooseDevice(options, &whyCpu); device != TW_DEVICE_CPU) {
    if (options.check)
      reference = values;
    GpuCall call(*op, values, device);
    if (options.tune)
      call.tune(false);
    call.runOnce();
    call.download();
    say(stdout, plan.name, " ran on ", call.gpu().name);
  } else {
    if (!whyCpu.empty())
      say(stderr, "tw: no GPU: ", whyCpu);
    interpret(*op, values);
    say(stdout, plan.name, " ran on the CPU interpreter",
        options.check ? ", so --check has nothing to compare" : "");
  }

  for (size_t i = 0; i < values.size(); ++i)
    if (values[i].array && plan.params[i].role != Param::Role::In)
      show(plan.params[i], *values[i].array);
  auto result = [&](size_t index) -> const Array & {
    if (!values[index].array)
      fail(ErrorKind::Argument, "'", plan.params[index].name,
           "' was not given");
    return *values[index].array;
  };
  for (const std::string &output : options.outputs) {
    auto [index, path] = splitNamed(plan, output);
    writeNpy(path, result(index));
  }
  for (const std::string &expected : options.expected) {
    auto [index, path] = splitNamed(plan, expected);
    compare(plan.params[index], result(index),
            readNpy(path, result(index).type), cat("'", path, "'"));
  }
  if (!reference.empty())
    interpret(*op, reference);
  for (size_t i = 0; i < reference.size(); ++i)
    if (values[i].array && plan.params[i].role != Param::Role::In)
      compare(plan.params[i], *values[i].array, *reference[i].array,
              "the interpreter");
}

void tuneCommand(const Options &options) {
  std::unique_ptr<Op> op = loadOp(options);
  std::vector<Value> values = readInputs(*op, options, true);
  int tuned =
      GpuCall(*op, values, chooseDevice(options, nullptr)).tune(options.retune);

  const Plan &plan = op->module().plan();
  std::vector<Winner> winners = op->module().winners().all();
  if (winners.empty())
    fail(ErrorKind::Resources, "no kernel was tuned");
  if (!tuned)
    say(stderr, "already tuned; --retune times it again");
  for (const Winner &winner : winners) {
    const OpPlan &kernel = plan.ops[winner.subject.variant.op];
    say(stdout, kernel.name, " ", configText(kernel, winner.config));
  }
  if (!options.output.empty())
    writeTuningFile(plan, winners, options.output);
}

} // namespace tilewright::tool
