//===- DecodeSignals.cpp - Barriers, counters, fences and register pools --===//

#include "test/simulator/Assembly.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace tilewright::sim {

using Action = Instruction::Action;

/// Without a number, the cluster's barrier.
static Barrier &barrierOf(Machine &machine, int thread,
                          std::optional<int64_t> number) {
  return number ? machine.barriers.named(thread, *number)
                : machine.barriers.cluster;
}

/// A `size` of zero stands for all threads.
static Action arriveAt(std::optional<int64_t> number, int size, bool relaxed) {
  return [=](Machine &machine, const Instruction &) {
    const Geometry &geometry = machine.geometry;
    int all = geometry.blockSize * (number ? 1 : geometry.clusterSize);
    machine.forEachGroup(kWarpSize, "barrier", [&](ArrayRef<int> warp) {
      barrierOf(machine, warp[0], number)
          .arrive(warp[0], size ? size : all, relaxed, machine.ordering);
    });
  };
}

static Action waitAt(std::optional<int64_t> number) {
  return [=](Machine &machine, const Instruction &) {
    bool open = true;
    machine.forEachGroup(kWarpSize, "barrier", [&](ArrayRef<int> warp) {
      open &= barrierOf(machine, warp[0], number).canPass(warp[0]);
    });
    if (!open)
      return machine.stall("divergent barrier: some warps never arrive");
    for (ArrayRef<int> rest = machine.active; !rest.empty();) {
      ArrayRef<int> block = rest.take_while([&](int thread) {
        return machine.ordering.blockOf(thread) ==
               machine.ordering.blockOf(rest[0]);
      });
      barrierOf(machine, block[0], number).pass(block, machine.ordering);
      rest = rest.drop_front(block.size());
    }
  };
}

static void syncWarp(Machine &machine, const Instruction &self) {
  machine.forEachGroup(kWarpSize, "warp barrier", [&](ArrayRef<int> warp) {
    if (machine.defined(self.operands[0], warp[0], "a mask") != UINT32_MAX)
      fault("the simulator knows only barriers of a whole warp");
    Clock clock;
    machine.ordering.releaseWarp(warp[0], clock);
    machine.ordering.acquire(warp, clock);
  });
}

void Decoder::emitBlockBarrier(int64_t number, int size) {
  emit({}, {}, arriveAt(number, size, /*relaxed=*/false));
  emit({}, {}, waitAt(number));
}

void Decoder::emitTurnBarrier(Slot number, int size, bool waits) {
  auto numberOf = [](Machine &machine, const Instruction &self) {
    return static_cast<int64_t>(
        machine.defined(self.operands[0], machine.active.front(), "a barrier"));
  };
  emit({number}, {}, [=](Machine &machine, const Instruction &self) {
    if (waits)
      return arriveAt(numberOf(machine, self), size, /*relaxed=*/false)(machine,
                                                                        self);
    machine.forEachGroup(kWarpSize, "barrier", [&](ArrayRef<int> warp) {
      barrierOf(machine, warp[0], numberOf(machine, self))
          .signal(warp[0], size, machine.ordering);
    });
  });
  if (waits)
    emit({number}, {}, [=](Machine &machine, const Instruction &self) {
      waitAt(numberOf(machine, self))(machine, self);
    });
}

bool Decoder::decodeSync(Operation *op) {
  if (auto control = dyn_cast<NVVM::GriddepcontrolOp>(op)) {
    if (control.getKind() == NVVM::GridDepActionKind::wait)
      emit({}, {}, [](Machine &machine, const Instruction &) {
        for (int thread : machine.active)
          machine.dependenciesMet[thread] = true;
      });
  } else if (isa<NVVM::FenceMbarrierInitOp>(op)) {
    emit({}, {}, [](Machine &machine, const Instruction &) {
      for (int thread : machine.active)
        machine.counters.fence(thread, machine.barriers.cluster);
    });
  } else if (isa<NVVM::SyncWarpOp>(op)) {
    emit(slotsOf(op->getOperands()), {}, syncWarp);
  } else if (isa<NVVM::Barrier0Op>(op)) {
    emitBlockBarrier(0, 0);
  } else if (isa<NVVM::ClusterArriveOp, NVVM::ClusterArriveRelaxedOp>(op)) {
    emit({}, {}, arriveAt({}, 0, isa<NVVM::ClusterArriveRelaxedOp>(op)));
  } else if (isa<NVVM::ClusterWaitOp>(op)) {
    emit({}, {}, waitAt({}));
  } else {
    return false;
  }
  return true;
}

/// The counter at an instruction's first operand.
static SharedMemory::Place placeOf(Machine &machine, const Instruction &self,
                                   int thread, bool clusterWide = false) {
  return machine.placeOfCounter(
      machine.defined(self.operands[0], thread, "an address"), thread,
      clusterWide);
}

static Action openCounter(Guard guard, int64_t arrivals) {
  return [=](Machine &machine, const Instruction &self) {
    machine.forEachThread([&](int thread) {
      if (!guard.holds(machine, self, thread))
        return;
      machine.counters.open(placeOf(machine, self, thread), arrivals, thread,
                            machine.ordering);
      machine.locateShared({AccessKind::Write, thread,
                            machine[self.operands[0]][thread].bits,
                            Counters::kBytes});
    });
  };
}

/// A lone thread's arrival releases what it knows of others, and of its own
/// accesses those that a barrier has followed. A whole warp's releases them
/// all.
static Action arrive(Guard guard, bool clusterWide, int64_t bytes) {
  return [=](Machine &machine, const Instruction &self) {
    Ordering &ordering = machine.ordering;
    const Counter *previous = nullptr;
    int lanes = 0;
    machine.forEachThread([&](int thread) {
      if (!guard.holds(machine, self, thread))
        return;
      SharedMemory::Place place = placeOf(machine, self, thread, clusterWide);
      Counter &counter = machine.counterAt(place, thread);
      if (std::exchange(previous, &counter) != &counter ||
          thread % kWarpSize != lanes)
        lanes = 0;
      if (++lanes == kWarpSize)
        ordering.releaseWarp(thread & -kWarpSize, counter.current);
      counter.current.join(ordering.knownTo(thread));
      if (place.first != ordering.blockOf(thread))
        ordering.keepAlive(place.first,
                           ordering.now(Actor::Arrival, counter.agent));
      counter.arrive(bytes, ordering);
    });
  };
}

/// The wait is in a loop, so it may as well stall until it would give true.
static Action awaitCounter(bool clusterScope) {
  return [=](Machine &machine, const Instruction &self) {
    Ordering &ordering = machine.ordering;
    SmallVector<std::pair<const Counter *, SmallVector<int>>, 1> waiters;
    for (int thread : machine.active) {
      const Counter &counter =
          machine.counterAt(placeOf(machine, self, thread), thread);
      uint64_t parity = machine.defined(self.operands[1], thread, "a parity");
      if (parity > 1)
        fault("a parity cannot be ", parity);
      if (!counter.hasEnded(parity, ordering))
        return machine.stall(rt::cat(
            "this counter never completes: it is owed ", counter.arrivalsOwed,
            " arrivals and ", counter.bytesOwed, " bytes"));
      if (ordering.knownTo(thread)[counter.agent].ended + 1 <
          ordering.now(Actor::Arrival, counter.agent).epoch)
        fault("race: this wait could end two phases early");
      if (counter.pushedTo && !clusterScope)
        fault("race: this wait does not acquire what other blocks push");
      if (waiters.empty() || waiters.back().first != &counter)
        waiters.emplace_back().first = &counter;
      waiters.back().second.push_back(thread);
      machine[self.results[0]][thread] = {1};
    }
    for (const auto &[counter, threads] : waiters)
      ordering.acquire(threads, counter->released);
  };
}

static void fenceProxy(Machine &machine, const Instruction &) {
  machine.forEachGroup(kWarpSize, "proxy fence", [&](ArrayRef<int> warp) {
    machine.ordering.fenceProxy(warp);
  });
}

/// A block's warps can take only what its other warps have given back.
static Action setRegisters(int64_t count, bool more) {
  return [=](Machine &machine, const Instruction &) {
    int64_t perBlock = machine.geometry.blockSize / kWarpSize;
    int64_t pool = perBlock * machine.program.registersAtLaunch;
    if (count < 24 || count > 256 || count % 8 || pool == 0 ||
        pool * kWarpSize > 65536)
      fault("a thread cannot go from ", machine.program.registersAtLaunch,
            " registers to ", count);
    // A strand takes its registers all at once, or not at all.
    int64_t first = machine.ordering.blockOf(machine.active.front()) * perBlock,
            wanted = 0;
    for (const Machine::Warp &warp :
         ArrayRef(machine.warps).slice(first, perBlock))
      wanted += warp.registers;
    machine.forEachGroup(kWarpSize, "setmaxnreg", [&](ArrayRef<int> warp) {
      int64_t has = machine.warps[warp[0] / kWarpSize].registers;
      if (more ? count < has : count > has)
        fault("setmaxnreg goes the wrong way, from ", has, " to ", count);
      wanted += count - has;
    });
    if (wanted > pool)
      return machine.stall("the block has too few registers to spare");
    for (int thread : machine.active)
      machine.warps[thread / kWarpSize].registers = count;
  };
}

Action asSignal(const Assembly &code) {
  StringRef opcode = code.opcode;
  int64_t number = code.immediates.empty() ? -1 : code.immediates[0];
  if (opcode == "mbarrier.init.shared::cta.b64")
    return openCounter(code.guard, number);
  if (opcode == "mbarrier.arrive.expect_tx.shared::cta.b64" && number >= 0)
    return arrive(code.guard, /*clusterWide=*/false, number);
  if ((opcode == "mbarrier.arrive.shared::cta.b64" ||
       opcode == "mbarrier.arrive.shared::cluster.b64") &&
      number < 0)
    return arrive(code.guard, code.has("shared::cluster"), 0);
  if (code.guard.operand)
    return nullptr;
  if (code.has("mbarrier") && code.has("parity") && !code.has("relaxed") &&
      code.numNamed == 2)
    return awaitCounter(code.has("cluster"));
  if (opcode == "fence.proxy.async.shared::cta")
    return fenceProxy;
  if (opcode.starts_with("setmaxnreg."))
    return setRegisters(number, code.has("inc"));
  return nullptr;
}

} // namespace tilewright::sim
