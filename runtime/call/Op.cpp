//===- Op.cpp - A public op, ready to call --------------------------------===//

#include "runtime/call/Op.h"

#include "runtime/call/Arguments.h"
#include "runtime/call/Bind.h"
#include "runtime/call/Executor.h"
#include "runtime/call/Replay.h"
#include "runtime/call/Scratch.h"
#include "runtime/tune/Mode.h"
#include "runtime/tune/Session.h"
#include "runtime/tune/Tuner.h"

namespace tilewright::rt {

namespace {

void allocateOutputs(Frame &frame, const Arguments &arguments,
                     const tw_call_options &options) {
  for (size_t i = 0; i < frame.op.params.size(); ++i) {
    View &view = frame.views[i];
    if (view.state != View::State::Pending)
      continue;
    if (!options.allocate)
      frame.reject(i, "is missing; pass it, or an allocator");
    tw_output output;
    arguments.describe(i, output);
    tw_allocation request = {static_cast<int32_t>(i),
                             output.dtype,
                             arguments.device(),
                             output.rank,
                             output.shape,
                             view.span().bytes()};
    void *data = nullptr;
    if (options.allocate(options.user, &request, &data) != 0 ||
        (!data && request.bytes))
      fail(ErrorKind::OutOfMemory, frame.op.name, ": cannot allocate ",
           request.bytes, " bytes for '", frame.op.params[i].name, "'");
    if (reinterpret_cast<uintptr_t>(data) % byteSize(view.type) != 0)
      frame.reject(i, "was allocated at an address not aligned for ",
                   view.type);
    view.data = static_cast<char *>(data);
    view.state = View::State::Present;
  }
}

} // namespace

Op::Op(std::shared_ptr<Module> module, std::string_view name,
       std::string_view settings)
    : owner(std::move(module)), number(owner->findOp(name)),
      fixed(owner->plan(), number, settings) {
  static std::atomic<int64_t> numOps = 0;
  if (Replay::suits(plan()))
    id = ++numOps;
}

void Op::call(Args args, const tw_call_options &options) const {
  Run run{*this, options, resolveTuning(options.tuning)};
  Replay replay(run, args);
  if (replay.launch())
    return;

  Frame frame(plan());
  Arguments arguments(frame, args, Arguments::Data::Needed);
  bindSymbols(frame, &fixed.symbols);

  std::optional<ContextScope> scope;
  if (arguments.device() != TW_DEVICE_CPU) {
    run.context =
        &scope.emplace(arguments.device()).context().forStream(run.stream());
    run.context->errorWords().raise();
  }
  Rehearsal rehearsal = owner->needsRehearsal(number)
                            ? rehearse(*this, frame, /*allowAlternatives=*/true)
                            : Rehearsal();
  // Scratch that only an alternative needs may come as a surprise to the
  // caller. So a block that is too small for it is no error, and an allocator
  // is not asked for it unless it has offered.
  bool isExtra = false;
  if (rehearsal.takesAlternatives && rehearsal.scratchBytes) {
    Rehearsal plain = rehearse(*this, frame, /*allowAlternatives=*/false);
    isExtra =
        plain.scratchBytes == 0 && !(options.allocate && options.allocates_all);
    if (options.scratch ? options.scratch_size < rehearsal.scratchBytes
                        : isExtra && run.context && !run.context->scratchPool())
      rehearsal = plain;
  }
  allocateOutputs(frame, arguments, options);
  checkOverlaps(frame);
  Scratch scratch(run, rehearsal.scratchBytes, /*asksAllocator=*/!isExtra);
  execute(run, frame, rehearsal, scratch.data());
  if (!rehearsal.takesAlternatives)
    replay.remember(frame);
}

void Op::tune(Args args, const tw_call_options &options) const {
  Frame frame(plan());
  Arguments arguments(frame, args, Arguments::Data::Needed);
  bindSymbols(frame, &fixed.symbols);
  Rehearsal rehearsal = rehearse(*this, frame, /*allowAlternatives=*/true);
  if (arguments.device() == TW_DEVICE_CPU)
    return;

  ContextScope scope(arguments.device());
  Run run{*this, options, TW_TUNING_FIRST_USE};
  run.context = &scope.context().forStream(run.stream());
  if (isCapturing(run.stream()))
    fail(ErrorKind::Argument, plan().name,
         ": cannot tune on a stream that is being captured");
  RelaxedCapture relaxed;
  try {
    TuningSession::tune(run, frame, rehearsal);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::OutOfMemory)
      throw;
    reportUntuned(options, plan(), error.what());
  }
}

void Op::infer(Args args, tw_output *outputs) const {
  Frame frame(plan());
  Arguments arguments(frame, args, Arguments::Data::Optional);
  bindSymbols(frame, &fixed.symbols);
  rehearse(*this, frame, /*allowAlternatives=*/false);
  for (size_t i = 0; i < plan().params.size(); ++i)
    if (plan().params[i].role == Param::Role::Out)
      arguments.describe(i, *outputs++);
}

size_t Op::scratchSize(Args args) const {
  Frame frame(plan());
  Arguments arguments(frame, args, Arguments::Data::Optional);
  bindSymbols(frame, &fixed.symbols);
  return rehearse(*this, frame, /*allowAlternatives=*/true).scratchBytes;
}

} // namespace tilewright::rt
