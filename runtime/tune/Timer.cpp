//===- Timer.cpp - Timing work on the GPU ---------------------------------===//

#include "runtime/tune/Timer.h"

#include <algorithm>
#include <cmath>

namespace tilewright::rt {

namespace {

constexpr int kRunsInGraph = 100;

struct Interval {
  OwnedEvent start = makeEvent();
  OwnedEvent stop = makeEvent();

  void record(CUstream stream, const Timer::Job &job) const {
    checkCuda(driver().eventRecord(start.get(), stream), "record an event");
    job();
    checkCuda(driver().eventRecord(stop.get(), stream), "record an event");
  }

  double microseconds() const {
    float milliseconds = 0;
    checkCuda(driver().eventElapsedTime(&milliseconds, start.get(), stop.get()),
              "read a timer");
    return 1e3 * milliseconds;
  }
};

double medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

} // namespace

Timer::Timer(const Gpu &gpu, CUstream stream, Method method)
    : stream(stream), method(method), flushBytes(4 * gpu.l2Bytes) {
  if (method == Method::Cold)
    flush = allocateOnDevice(flushBytes);
}

OwnedGraph Timer::capture(const Job &job) const {
  const Driver &api = driver();
  checkCuda(api.streamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED),
            "capture a graph");
  std::exception_ptr error;
  try {
    for (int i = 0; i < kRunsInGraph; ++i)
      job();
  } catch (...) {
    error = std::current_exception();
  }
  CUgraph captured = nullptr;
  CUresult result = api.streamEndCapture(stream, &captured);
  std::unique_ptr<CUgraph_st, Destroyer<&Driver::graphDestroy>> graph(captured);
  if (error)
    std::rethrow_exception(error);
  checkCuda(result, "capture a graph");
  CUgraphExec ready = nullptr;
  checkCuda(api.graphInstantiate(&ready, captured, 0), "instantiate a graph");
  return OwnedGraph(ready);
}

size_t Timer::add(Job job, Job prepare) {
  OwnedGraph graph;
  if (method == Method::Graph) {
    graph = capture(job);
    job = [ready = graph.get(), stream = stream] {
      checkCuda(driver().graphLaunch(ready, stream), "launch a graph");
    };
  }
  subjects.push_back(
      {std::move(job), std::move(prepare), std::move(graph), {}});
  return subjects.size() - 1;
}

void Timer::sample(const std::vector<size_t> &numbers, int rounds) {
  std::vector<Interval> intervals(numbers.size() * rounds);
  for (size_t i = 0; i < intervals.size(); ++i) {
    const Subject &subject = subjects[numbers[i % numbers.size()]];
    if (subject.prepare)
      subject.prepare();
    // Either keeps the GPU busy while the host queues what is timed.
    if (method == Method::Graph)
      subject.job();
    else
      checkCuda(
          driver().memset(devicePointer(flush.get()), 0, flushBytes, stream),
          "clear the L2 cache");
    intervals[i].record(stream, subject.job);
  }
  synchronize(stream);
  int runs = method == Method::Graph ? kRunsInGraph : 1;
  for (size_t i = 0; i < intervals.size(); ++i)
    subjects[numbers[i % numbers.size()]].samples.push_back(
        intervals[i].microseconds() / runs);
}

double Timer::median(size_t number) const {
  return medianOf(subjects[number].samples);
}

double Timer::spread(size_t number) const {
  std::vector<double> distances = subjects[number].samples;
  double middle = median(number);
  for (double &distance : distances)
    distance = std::fabs(distance - middle);
  return medianOf(distances);
}

} // namespace tilewright::rt
