//===- Timer.h - Timing work on the GPU -------------------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_TUNE_TIMER_H
#define TILEWRIGHT_RUNTIME_TUNE_TIMER_H

#include "runtime/cuda/Context.h"
#include "runtime/cuda/Resources.h"

namespace tilewright::rt {

/// Times jobs on one stream, which must not be the legacy default stream.
class Timer {
public:
  enum class Method : uint8_t {
    /// Single runs, each after the L2 cache was overwritten.
    Cold,
    /// Many runs back to back in a graph, which hides the cost of launching.
    Graph,
  };
  /// Queues one run on the timer's stream.
  using Job = std::function<void()>;

  Timer(const Gpu &gpu, CUstream stream, Method method);

  /// Returns the job's number. `prepare`, if given, is queued untimed before
  /// each sample.
  size_t add(Job job, Job prepare = nullptr);

  /// Takes `rounds` more samples of each of these jobs, interleaved so that a
  /// drifting clock favours none.
  void sample(const std::vector<size_t> &numbers, int rounds);
  void forget(size_t number) { subjects[number].samples.clear(); }

  /// Microseconds for one run.
  double median(size_t number) const;
  /// The median distance of the samples from their median.
  double spread(size_t number) const;

private:
  struct Subject {
    Job job;
    Job prepare;
    OwnedGraph graph;
    std::vector<double> samples;
  };

  OwnedGraph capture(const Job &job) const;

  CUstream stream;
  Method method;
  size_t flushBytes;
  DeviceMemory flush;
  std::vector<Subject> subjects;
};

} // namespace tilewright::rt

#endif
