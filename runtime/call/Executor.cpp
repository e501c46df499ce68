//===- Executor.cpp - Running host bodies ---------------------------------===//

#include "runtime/call/Executor.h"

#include "runtime/call/Bind.h"
#include "runtime/call/Dispatch.h"
#include "runtime/call/PooledFrame.h"
#include "runtime/support/OwnStack.h"

#include <utility>

namespace tilewright::rt {

namespace {

/// As the driver aligns an allocation, so scratch starts on a cache line.
constexpr size_t kScratchAlignment = 256;

std::string checkMessage(const Step &step, const Frame &frame) {
  std::string text;
  std::string_view rest = step.message;
  for (size_t i = 1; i < step.exprs.size(); ++i) {
    size_t hole = rest.find("{}");
    if (hole == std::string_view::npos)
      break;
    Scalar value = frame.evaluate(step.exprs[i]);
    text += rest.substr(0, hole);
    text += value.kind == Scalar::Kind::Float ? cat(value.real)
                                              : cat(value.integer);
    rest.remove_prefix(hole + 2);
  }
  return cat(text, rest);
}

template <typename... Parts>
[[noreturn]] void failAt(const Step &step, const Frame &frame,
                         const Parts &...parts) {
  fail(ErrorKind::Argument, frame.op.name, ": ", parts...,
       step.location.empty() ? "" : cat(" (", step.location, ")"));
}

/// Unlike `evaluate`, this leaves a scalar in memory unread.
Scalar forward(const Frame &frame, const Expr &expr) {
  if (expr.kind == Expr::Kind::Slot &&
      frame.scalars[expr.integer].kind == Scalar::Kind::Stored)
    return frame.scalars[expr.integer];
  return frame.evaluate(expr);
}

/// Gives `result` the axes of `param`. It is present even if `source` is an
/// output that is still pending, as in a rehearsal.
bool fold(View &result, const View &source, const Param &param) {
  if (source.rank == param.axes.size()) [[likely]] {
    result.assign(source);
    result.state = View::State::Present;
    return true;
  }
  result.reset(source.data, source.type, static_cast<int>(param.axes.size()));
  bool valid = true;
  for (int axis = 0, next = 0; axis < result.rank; ++axis) {
    const View::Level *begin = source.levels + source.first[next];
    next += param.axesIn(axis, source.rank);
    valid &= result.setAxis(axis, {begin, source.levels + source.first[next]});
  }
  return valid;
}

class Executor {
public:
  /// With no `run` it rehearses.
  Executor(const Op &op, const Run *run, char *scratch, bool allowAlternatives)
      : op(op), run(run), scratch(reinterpret_cast<uintptr_t>(scratch)),
        allowAlternatives(allowAlternatives) {}

  Rehearsal outcome() const { return {peak, tookAlternative}; }
  /// Has a rehearsal note each kernel that it comes to.
  void noteIn(MissingKernels &kernels) { missing = &kernels; }

  void enter(int index, Frame &frame) {
    setTunables(frame, op.settings().configs[index]);
    if (!frame.op.isKernel())
      runSteps(frame.op.steps, frame);
    else if (!runAlternative(index, frame))
      runKernel(index, frame);
  }

private:
  /// A kernel whose config the caller has set runs as it was set.
  bool runAlternative(int index, Frame &frame) {
    if (!allowAlternatives || frame.op.steps.empty() ||
        !isDefault(op.settings().configs[index]))
      return false;
    for (const Step &step : frame.op.steps) {
      if (step.kind != Step::Kind::If) {
        runStep(step, frame);
      } else if (frame.integer(step.exprs[0]) && isWithinLimit(step, frame)) {
        tookAlternative = true;
        return tryAlternative(index, step, frame);
      }
    }
    return false;
  }

  bool isWithinLimit(const Step &alternative, Frame &frame) const {
    if (limit == SIZE_MAX)
      return true;
    Executor trial = *this;
    trial.run = nullptr;
    trial.missing = nullptr;
    trial.peak = used;
    trial.runSteps(alternative.body, frame);
    return trial.peak <= std::max(limit, used);
  }

  /// False if its kernels do not fit the GPU, as may be found until it has
  /// written to more than its own scratch. The kernel as written needs no
  /// scratch, so it can always run instead.
  bool tryAlternative(int index, const Step &step, Frame &frame) {
    std::atomic<bool> &hasFailed = op.module().alternativeFailed(index);
    if ((run || missing) && hasFailed)
      return false;
    size_t mark = used, earlier = std::exchange(firstWritten, SIZE_MAX);
    bool hasRun = true;
    try {
      runSteps(step.body, frame);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Resources || firstWritten <= mark)
        throw;
      hasFailed = true;
      hasRun = false;
      used = mark;
    }
    firstWritten = std::min(firstWritten, earlier);
    return hasRun;
  }

  void runKernel(int index, Frame &frame) {
    if (missing)
      missing->note(index, frame);
    if (!run)
      return;
    dispatch(*run, index, frame);
    for (size_t i = 0; tookAlternative && i < frame.op.params.size(); ++i) {
      if (frame.op.params[i].role == Param::Role::In ||
          !frame.views[i].present())
        continue;
      size_t offset =
          reinterpret_cast<uintptr_t>(frame.views[i].data) - scratch;
      firstWritten = std::min(firstWritten, offset < used ? offset + 1 : 0);
    }
  }

  void runSteps(const std::vector<Step> &steps, Frame &frame) {
    size_t mark = used, outer = limit;
    for (const Step &step : steps)
      runStep(step, frame);
    used = mark;
    limit = outer;
  }

  void runStep(const Step &step, Frame &frame) {
    switch (step.kind) {
    case Step::Kind::Let:
      frame.scalars[step.result] = forward(frame, step.exprs[0]);
      return;
    case Step::Kind::Check:
      if (!frame.integer(step.exprs[0]))
        failAt(step, frame, checkMessage(step, frame));
      return;
    case Step::Kind::Scratch:
      return carveScratch(step, frame);
    case Step::Kind::Slice:
      if (!slice(frame.views[step.result], frame.views[step.source],
                 step.axes[0], frame.integer(step.exprs[0]),
                 frame.integer(step.exprs[1])))
        failAt(step, frame, "cannot slice axis ", step.axes[0],
               " of a view, since it folds tensor axes whose strides do not "
               "merge; pass a contiguous tensor");
      return;
    case Step::Kind::Permute:
      return permute(frame.views[step.result], frame.views[step.source],
                     step.axes);
    case Step::Kind::Limit:
      limit = std::min(
          limit, used + std::max<int64_t>(frame.integer(step.exprs[0]), 0));
      return;
    case Step::Kind::Launch:
      return launch(step, frame);
    case Step::Kind::For:
      return loop(step, frame);
    case Step::Kind::If:
      return runSteps(frame.integer(step.exprs[0]) ? step.body : step.elseBody,
                      frame);
    }
  }

  void carveScratch(const Step &step, Frame &frame) {
    if (step.source >= 0 && !frame.integer({Expr::Kind::Slot, step.source})) {
      frame.views[step.result].state = View::State::Absent;
      return;
    }
    int64_t extents[kMaxAxes];
    std::span shape(extents, step.exprs.size());
    bool valid = true;
    for (size_t i = 0; i < shape.size(); ++i) {
      shape[i] = frame.integer(step.exprs[i]);
      valid &= shape[i] >= 0;
    }
    size_t start = (used + kScratchAlignment - 1) & -kScratchAlignment;
    View &view = frame.views[step.result];
    if (!valid || !view.setDense(reinterpret_cast<void *>(scratch + start),
                                 frame.typeOf(step.type), shape))
      failAt(step, frame, "scratch cannot have the shape [", join(shape), "]");
    if (size_t bytes = view.span().bytes())
      used = start + bytes;
    peak = std::max(peak, used);
  }

  void loop(const Step &step, Frame &frame) {
    int64_t value = frame.integer(step.exprs[0]);
    int64_t end = frame.integer(step.exprs[1]);
    int64_t stride = frame.integer(step.exprs[2]);
    while (stride > 0 && value < end) {
      frame.scalars[step.result] = Scalar::ofInt(value);
      runSteps(step.body, frame);
      if (__builtin_add_overflow(value, stride, &value))
        break;
    }
  }

  void launch(const Step &step, const Frame &frame) {
    const OpPlan &callee = op.module().plan().ops[step.callee];
    if (!run && !missing && callee.isKernel() && callee.steps.empty())
      return;
    PooledFrame pooled(callee);
    Frame &inner = *pooled;
    for (size_t i = 0; i < step.args.size(); ++i) {
      const LaunchArg &arg = step.args[i];
      if (arg.view < 0) {
        if (arg.scalar)
          inner.scalarParam(i) = forward(frame, *arg.scalar);
        continue;
      }
      const View &view = frame.views[arg.view];
      if (!view.present())
        continue;
      if (callee.params[i].isView) {
        if (!fold(inner.views[i], view, callee.params[i]))
          failAt(step, frame, "'", callee.params[i].name, "' of ", callee.name,
                 " would have an extent above 2^48");
      } else {
        inner.scalarParam(i) = Scalar::stored(view.data, view.type, false);
      }
    }
    try {
      bindSymbols(inner, nullptr);
      if (run)
        checkOverlaps(inner);
    } catch (const Error &error) {
      failAt(step, frame, "in a launch of ", error.what());
    }
    enter(step.callee, inner);
  }

  const Op &op;
  const Run *run;
  MissingKernels *missing = nullptr;
  uintptr_t scratch;
  bool allowAlternatives;
  bool tookAlternative = false;
  size_t used = 0;
  size_t peak = 0;
  size_t limit = SIZE_MAX;
  /// One more than the lowest offset in the scratch that the current
  /// alternative has written, and zero if it has written anywhere else.
  size_t firstWritten = SIZE_MAX;
};

void loadAhead(const Run &run, const Frame &frame, const Rehearsal &rehearsal,
               char *scratch) try {
  PooledFrame copy(frame.op);
  (*copy).assign(frame);
  MissingKernels missing(run);
  Executor scout(run.op, nullptr, scratch, rehearsal.takesAlternatives);
  scout.noteIn(missing);
  scout.enter(run.op.index(), *copy);
  missing.load();
} catch (const Error &) {
  // The call meets it again in its turn, and may have a way round it.
  return;
}

} // namespace

void execute(Run &run, Frame &frame, const Rehearsal &rehearsal,
             char *scratch) {
  auto enter = [&] {
    Executor(run.op, &run, scratch, rehearsal.takesAlternatives)
        .enter(run.op.index(), frame);
  };
  if (run.context) {
    auto ahead = [&] { loadAhead(run, frame, rehearsal, scratch); };
    // Tuning has candidates of its own to load.
    if (!frame.op.steps.empty() && run.tuning != TW_TUNING_FIRST_USE &&
        !run.session)
      run.loadAhead = std::ref(ahead);
    enter();
    run.loadAhead = nullptr;
    return;
  }
  const tw_call_options &options = run.options;
  runOnOwnStack(enter, [&] {
    if (!run.stop && options.interrupted && options.interrupted(options.user))
      run.stop = true;
  });
  run.failIfStopped();
}

Rehearsal rehearse(const Op &op, Frame &frame, bool allowAlternatives) {
  Executor executor(op, nullptr, nullptr, allowAlternatives);
  executor.enter(op.index(), frame);
  return executor.outcome();
}

} // namespace tilewright::rt
