//===- Dispatch.cpp - Choosing and launching a variant --------------------===//

#include "runtime/call/Dispatch.h"

#include "runtime/Convert.h"
#include "runtime/call/Bind.h"
#include "runtime/cuda/Kernel.h"
#include "runtime/support/Counters.h"
#include "runtime/support/Parallel.h"
#include "runtime/tune/Session.h"
#include "runtime/tune/Tuner.h"

#include <bit>
#include <utility>

namespace tilewright::rt {

namespace {

HostArg hostArg(const Frame &frame, size_t index) {
  const Param &param = frame.op.params[index];
  HostArg arg;
  if (param.isView) {
    const View &view = frame.views[index];
    arg.present = view.present();
    arg.data = arg.present ? view.data : nullptr;
    arg.axes.resize(param.axes.size());
    for (size_t axis = 0; axis < arg.axes.size(); ++axis) {
      if (!arg.present)
        arg.axes[axis].push_back({0, 0});
      else
        for (const View::Level &level : view.axis(static_cast<int>(axis)))
          arg.axes[axis].push_back({level.size, level.stride});
    }
    return arg;
  }

  Scalar value = frame.scalarParam(index);
  if (value.kind == Scalar::Kind::Stored) {
    arg.data = value.address;
    value = Scalar::read(value.address, value.storedAs);
  }
  DType type = frame.typeOf(param.type);
  if (isFloat(type))
    arg.real = roundTo(
        type, arg.data ? loadReal(frame.scalarParam(index).storedAs, arg.data)
                       : value.asReal());
  else
    arg.integer = type == DType::I1 ? value.integer != 0
                                    : loadInteger(type, &value.integer);
  return arg;
}

void runOnHost(const Run &run, int index, const Frame &frame,
               const CallKey &key) {
  HostLaunch launch;
  launch.variant = {index, key.facts(), run.op.settings().configs[index]};
  for (size_t i = 0; i < frame.numSizes; ++i)
    launch.sizes.push_back(frame.scalars[i].integer);
  for (size_t i = 0; i < frame.op.params.size(); ++i)
    launch.args.push_back(hostArg(frame, i));
  launch.stop = &run.stop;
  run.op.module().source().runOnHost(launch);
  run.failIfStopped();
  count(Counter::Launches);
}

/// Null if the config, which may come from a file, cannot run here.
const Kernel *tryConfig(const Run &run, Variant variant, const Config &config) {
  variant.config = config;
  try {
    return &run.op.module().kernel(*run.context, variant, nullptr);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Resources &&
        error.kind() != ErrorKind::Unsupported)
      throw;
    return nullptr;
  }
}

/// Null unless the call leaves SMs idle, and another config would use them.
const Kernel *tryForFew(const Run &run, const Variant &variant,
                        const Grid &grid) {
  if (!grid.fits(kMaxCluster))
    return nullptr;
  // Rounded up as sizes are in a key, so that the order of calls does not
  // count.
  auto smsEach = static_cast<int>(run.context->gpu().multiprocessors /
                                  std::bit_ceil(uint64_t(grid.programs())));
  std::optional<Config> config =
      run.op.module().source().configForFew(variant, smsEach);
  return config ? tryConfig(run, variant, *config) : nullptr;
}

const Kernel &loadKernel(const Run &run, const Variant &variant,
                         const std::optional<Config> &winner,
                         const Grid &grid) {
  const Kernel *kernel = winner ? tryConfig(run, variant, *winner) : nullptr;
  if (!kernel)
    kernel = tryForFew(run, variant, grid);
  return kernel ? *kernel
                : run.op.module().kernel(*run.context, variant, nullptr);
}

TuningCase caseOf(const Run &run, int index, const CallKey &key) {
  return {{index, key.facts(), run.op.settings().configs[index],
           run.context->target(), key.tuningBuckets()},
          key.tuningBuckets(),
          run.context->gpu().name};
}

std::optional<Config> winnerOf(const Run &run, const TuningCase &subject) {
  return run.tuning == TW_TUNING_OFF ? std::nullopt
                                     : run.op.module().winners().find(subject);
}

KernelTable::Entry &entryOf(const Run &run, int index, const CallKey &key) {
  return run.op.kernels()[{run.context, index, run.tuning != TW_TUNING_OFF,
                           key.bytes()}];
}

/// The cold path: finds a winner, tunes or takes the default, and notes the
/// choice in `entry`.
[[gnu::noinline]] const Kernel &choose(const Run &run, int index,
                                       const Frame &frame, const CallKey &key,
                                       KernelTable::Entry &entry) {
  if (run.session && run.session->replaced == &entry)
    return *run.session->replacement;
  if (run.loadAhead && !entry.kernel)
    std::exchange(run.loadAhead, nullptr)();
  Module &module = run.op.module();
  TuningCase subject = caseOf(run, index, key);

  uint32_t epoch = module.winners().epoch();
  std::optional<Config> winner = winnerOf(run, subject);
  bool wanted = run.session ? !run.session->replaced &&
                                  run.session->visited.insert(&entry).second &&
                                  (!winner || run.options.retune)
                            : run.tuning == TW_TUNING_FIRST_USE && !winner &&
                                  !entry.settled;
  if (wanted && tuneKernel(run, subject, frame, entry)) {
    entry.settled = true;
    epoch = module.winners().epoch();
    winner = module.winners().find(subject);
  }

  if (winner)
    entry.settled = true;
  const Kernel &kernel = loadKernel(run, subject.variant, winner, Grid(frame));
  // Or one thread could leave its epoch beside the older kernel of another.
  static std::mutex storing;
  std::lock_guard lock(storing);
  entry.kernel.store(&kernel, std::memory_order_release);
  entry.epoch.store(epoch, std::memory_order_release);
  return kernel;
}

const Kernel &findKernel(const Run &run, int index, const Frame &frame,
                         const CallKey &key) {
  KernelTable::Entry &entry = entryOf(run, index, key);
  // The epoch is read first: `choose` stores it after the kernel.
  bool current = entry.epoch == run.op.module().winners().epoch();
  const Kernel *kernel = entry.kernel.load(std::memory_order_acquire);
  run.launched.lasting =
      kernel && current && (run.tuning != TW_TUNING_FIRST_USE || entry.settled);
  if (run.launched.lasting && !run.session) [[likely]]
    return *kernel;
  return choose(run, index, frame, key, entry);
}

void launch(const Run &run, const Kernel &kernel, const Frame &frame,
            const Grid &grid) {
  if (run.session) {
    if (!run.session->isLone)
      kernel.launch(frame, grid, run.stream(), run.session->errorWord);
    return;
  }
  kernel.launch(frame, grid, run.stream(), 0);
  run.launched.kernel = &kernel;
  count(Counter::Launches);
  if (run.options.on_launch) {
    tw_launch description = kernel.describe(grid);
    run.options.on_launch(run.options.user, &description);
  }
}

} // namespace

void MissingKernels::note(int index, const Frame &frame) {
  Grid grid(frame);
  if (grid.empty())
    return;
  CallKey key(run.op.module().keyLayout(index), frame, !grid.fits(kMaxCluster));
  KernelTable::Entry &entry = entryOf(run, index, key);
  if (!entry.kernel && noted.insert(&entry).second)
    loads.emplace_back([this, grid, subject = caseOf(run, index, key)] {
      loadKernel(run, subject.variant, winnerOf(run, subject), grid);
    });
}

void MissingKernels::load() const {
  parallelFor(loads.size(), [&](size_t index) {
    ContextScope scope(*run.context);
    loads[index]();
  });
}

void dispatch(const Run &run, int index, Frame &frame) {
  // The grid depends on the config, and the config on whether the grid folds.
  // The smallest tunables almost always give the largest grid, so they decide
  // first; and since no config changes the answer, their empty grid will do.
  Grid grid(frame);
  if (grid.empty())
    return;
  const KeyLayout &layout = run.op.module().keyLayout(index);
  for (bool folded = !grid.fits(kMaxCluster);; folded = true) {
    CallKey key(layout, frame, folded);
    if (!run.context) {
      grid.blocks(frame.op.name, folded, 1);
      return runOnHost(run, index, frame, key);
    }
    const Kernel &kernel = findKernel(run, index, frame, key);
    setTunables(frame, kernel.config());
    grid = Grid(frame);
    if (grid.empty())
      return;
    if (kernel.canLaunch(grid))
      return launch(run, kernel, frame, grid);
  }
}

} // namespace tilewright::rt
