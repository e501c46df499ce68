//===- Tuner.cpp - Finding a kernel's best config -------------------------===//
//
// The search times the compiler's guesses, and then, stage by stage, the
// untried neighbours of the fastest so far. It ends when there are none, or
// time is up.
//
//===----------------------------------------------------------------------===//

#include "runtime/tune/Tuner.h"

#include "runtime/call/Bind.h"
#include "runtime/cuda/Kernel.h"
#include "runtime/support/Counters.h"
#include "runtime/support/Parallel.h"
#include "runtime/tune/Mode.h"
#include "runtime/tune/Session.h"
#include "runtime/tune/Shadow.h"
#include "runtime/tune/Timer.h"

#include <algorithm>
#include <chrono>
#include <deque>

namespace tilewright::rt {

namespace {

constexpr int kMostStages = 5;
/// The fastest few, if they are near the best, meet in a final.
constexpr size_t kFinalists = 4;
constexpr double kFinalistSlack = 1.1;
/// The least gain that unseats the default, however steady the timings.
constexpr double kMinGain = 0.005;

/// Short work is noisier, so it gets more samples.
int roundsFor(double microseconds, double budget, int least, int most) {
  return int(
      std::clamp(budget / (microseconds + 1), double(least), double(most)));
}

class Tuner {
public:
  Tuner(const Run &run, const TuningCase &subject, const Frame &original,
        const KernelTable::Entry &entry)
      : run(run), subject(subject), entry(entry), module(run.op.module()),
        frame(original.op) {
    frame.assign(original);
    propose(module.source().candidates(subject.variant));
    if (candidates.empty())
      fail(ErrorKind::Resources, "no config of ", frame.op.name,
           " fits the GPU");
  }

  void tune() {
    report(TW_PROGRESS_START, candidates[0], "");
    if (candidates.size() == 1)
      return finish(candidates[0], "it is the only candidate");
    // The inputs may still be in the making.
    synchronize(run.stream());
    stream = makeStream();
    errorWord = allocateOnDevice(sizeof(uint32_t));
    shadow.emplace(frame, Shadow::Of::Written);
    timer.emplace(run.context->gpu(), stream.get(), Timer::Method::Cold);

    search();
    // Reading every candidate's large outputs would take longer than timing
    // them, so only the one that would be used is compared in full.
    Candidate *best = &chooseWinner();
    for (; best != reference; best = &chooseWinner()) {
      std::optional<std::string> difference = compareInFull(*best);
      if (!difference)
        break;
      drop(*best, *difference);
    }
    count(Counter::Tunings);
    finish(*best, "");
  }

private:
  using Clock = std::chrono::steady_clock;

  struct Candidate {
    Config config;
    /// Null once it is dropped.
    std::unique_ptr<Kernel> kernel;
    std::optional<Error> failure;
    /// It writes other scratch than the default does, which may not matter.
    bool differsInScratch = false;
    size_t job = 0;
    double microseconds = 0;
  };

  Variant variantOf(const Candidate &candidate) const {
    Variant variant = subject.variant;
    variant.config = candidate.config;
    return variant;
  }

  void report(tw_progress_kind kind, const Candidate &candidate,
              const std::string &detail) {
    done += kind == TW_PROGRESS_TIMED || kind == TW_PROGRESS_DROPPED;
    if (!run.options.on_progress)
      return;
    std::string config = configText(frame.op, candidate.config);
    auto total = static_cast<int32_t>(candidates.size());
    tw_progress progress = {kind,
                            frame.op.name.c_str(),
                            config.c_str(),
                            detail.c_str(),
                            kind == TW_PROGRESS_DONE ? total
                                                     : std::min(done, total),
                            total,
                            candidate.microseconds};
    run.options.on_progress(run.options.user, &progress);
  }

  void drop(Candidate &candidate, const std::string &reason) {
    candidate.kernel.reset();
    std::erase(alive, &candidate);
    report(TW_PROGRESS_DROPPED, candidate, reason);
  }

  void propose(const std::vector<Config> &configs) {
    for (const Config &config : configs)
      if (!std::ranges::count(candidates, config, &Candidate::config))
        candidates.push_back({config});
  }

  bool isLate() const {
    return std::chrono::duration<double>(Clock::now() - start).count() >
           seconds;
  }

  void search() {
    size_t next = 0;
    for (int stage = 1; next < candidates.size(); ++stage) {
      load(next);
      for (; next < candidates.size(); ++next) {
        Candidate &candidate = candidates[next];
        std::optional<std::string> fault = reference && isLate()
                                               ? "the time for tuning is up"
                                               : check(candidate);
        fault ? drop(candidate, *fault) : time(candidate);
      }
      if (!reference)
        throw candidates[0].failure.value_or(
            Error(ErrorKind::Resources,
                  cat("no config of ", frame.op.name, " can run")));
      if (stage < kMostStages && !isLate())
        propose(
            module.source().neighbours(subject.variant, fastest(1)[0]->config));
    }
  }

  void load(size_t first) {
    parallelFor(candidates.size() - first, [&](size_t index) {
      Candidate &candidate = candidates[first + index];
      ContextScope scope(*run.context);
      try {
        candidate.kernel = module.load(*run.context, variantOf(candidate));
      } catch (const Error &error) {
        if (error.kind() == ErrorKind::OutOfMemory ||
            error.kind() == ErrorKind::Internal)
          throw;
        candidate.failure = error;
      }
    });
  }

  void launch(const Candidate &candidate) {
    setTunables(frame, candidate.kernel->config());
    if (Grid grid(frame); !grid.empty())
      candidate.kernel->launch(frame, grid, stream.get(),
                               devicePointer(errorWord.get()));
  }

  /// Why the candidate is no use, if it is not. The first that runs, normally
  /// the default, is the reference.
  std::optional<std::string> check(Candidate &candidate) {
    if (candidate.failure)
      return candidate.failure->what();
    const Kernel &kernel = *candidate.kernel;
    setTunables(frame, kernel.config());
    if (!kernel.canLaunch(Grid(frame)))
      return "its grid is too large";
    // Some math functions use local memory, so a spill is what goes beyond.
    if (reference && kernel.localBytes() > reference->kernel->localBytes())
      return cat("it spills ", kernel.localBytes(), " bytes");
    shadow->reset(stream.get());
    try {
      launch(candidate);
    } catch (const Error &error) {
      if (error.kind() == ErrorKind::OutOfMemory)
        throw;
      candidate.failure = error;
      return error.what();
    }
    std::vector<Shadow::Sample> found = shadow->sample(stream.get());
    if (!reference) {
      reference = &candidate;
      expected = std::move(found);
      return std::nullopt;
    }
    for (size_t i = 0; i < found.size(); ++i) {
      std::optional<std::string> difference =
          findDisagreement({&expected[i], 1}, {&found[i], 1});
      if (difference && !isScratch(found[i]))
        return difference;
      candidate.differsInScratch |= difference.has_value();
    }
    return std::nullopt;
  }

  /// Only a call that is made for tuning can be run again to judge its results.
  bool isScratch(const Shadow::Sample &sample) const {
    return run.session && run.session->isScratch(sample.origin);
  }

  std::optional<std::string> compareInFull(const Candidate &candidate) {
    std::optional<std::string> difference;
    if (!candidate.differsInScratch && !shadow->isSmall())
      difference = shadow->compare(
          stream.get(), [&] { launch(*reference); },
          [&] { launch(candidate); });
    if (candidate.differsInScratch ||
        (difference &&
         std::ranges::any_of(expected, [&](const Shadow::Sample &sample) {
           return isScratch(sample);
         })))
      return run.session->compareResults(run, entry, *reference->kernel,
                                         *candidate.kernel);
    return difference;
  }

  void time(Candidate &candidate) {
    Timer::Job prepare;
    if (shadow->feedsBack())
      prepare = [this] { shadow->reset(stream.get()); };
    candidate.job =
        timer->add([this, &candidate] { launch(candidate); }, prepare);
    timer->sample({candidate.job}, 1);
    timer->sample({candidate.job},
                  roundsFor(timer->median(candidate.job), 500, 2, 12));
    candidate.microseconds = timer->median(candidate.job);
    alive.push_back(&candidate);
    report(TW_PROGRESS_TIMED, candidate, "");
  }

  std::vector<Candidate *> fastest(size_t most) const {
    std::vector<Candidate *> ranked = alive;
    std::ranges::sort(ranked, std::less(), [](const Candidate *each) {
      return std::pair(each->microseconds, each->job);
    });
    ranked.resize(std::min(ranked.size(), most));
    return ranked;
  }

  /// Times them afresh, in turns. The samples that picked them favour the
  /// lucky.
  void race(const std::vector<Candidate *> &rivals) {
    std::vector<size_t> jobs;
    for (const Candidate *rival : rivals)
      timer->forget(jobs.emplace_back(rival->job));
    timer->sample(jobs, roundsFor(rivals[0]->microseconds * double(jobs.size()),
                                  100e3, 4, 32));
    for (Candidate *rival : rivals)
      rival->microseconds = timer->median(rival->job);
  }

  Candidate &chooseWinner() {
    std::vector<Candidate *> finalists = fastest(kFinalists);
    double limit = kFinalistSlack * finalists[0]->microseconds;
    std::erase_if(finalists, [&](const Candidate *each) {
      return each == reference || each->microseconds > limit;
    });
    if (finalists.empty())
      return *reference;
    if (finalists.size() > 1)
      race(finalists);
    Candidate *best =
        *std::ranges::min_element(finalists, {}, &Candidate::microseconds);
    race({reference, best});
    double noise =
        std::max(kMinGain * reference->microseconds,
                 timer->spread(reference->job) + timer->spread(best->job));
    return reference->microseconds - best->microseconds > noise ? *best
                                                                : *reference;
  }

  void finish(Candidate &best, const std::string &detail) {
    module.kernel(*run.context, variantOf(best), std::move(best.kernel));
    module.winners().record({subject, best.config, best.microseconds});
    report(TW_PROGRESS_DONE, best, detail);
  }

  const Run &run;
  const TuningCase &subject;
  const KernelTable::Entry &entry;
  Module &module;
  Frame frame;
  Clock::time_point start = Clock::now();
  double seconds = tuningSeconds();
  std::deque<Candidate> candidates;
  /// Those that were timed and not dropped.
  std::vector<Candidate *> alive;
  Candidate *reference = nullptr;
  std::vector<Shadow::Sample> expected;
  int32_t done = 0;
  OwnedStream stream;
  DeviceMemory errorWord;
  std::optional<Shadow> shadow;
  std::optional<Timer> timer;
};

} // namespace

bool tuneKernel(const Run &run, const TuningCase &subject, const Frame &frame,
                const KernelTable::Entry &entry) {
  if (isCapturing(run.stream()))
    return false;
  // One at a time, or each would time the other's kernels too. An ordinary
  // call does not wait: it may hold a lock that the other's callback needs.
  static std::recursive_mutex tuning;
  std::unique_lock lock(tuning, std::defer_lock);
  if (run.session)
    lock.lock();
  else if (!lock.try_lock())
    return false;
  if (!(run.session && run.options.retune) &&
      run.op.module().winners().find(subject))
    return true;

  RelaxedCapture relaxed;
  try {
    Tuner(run, subject, frame, entry).tune();
  } catch (const Error &error) {
    // If no candidate fits, the default still may, with a smaller cluster.
    if (error.kind() != ErrorKind::OutOfMemory &&
        error.kind() != ErrorKind::Resources)
      throw;
    reportUntuned(run.options, frame.op, error.what());
  } catch (const std::bad_alloc &) {
    reportUntuned(run.options, frame.op, "the host is out of memory");
  }
  return true;
}

void reportUntuned(const tw_call_options &options, const OpPlan &op,
                   const char *reason) {
  tw_progress progress = {
      TW_PROGRESS_DONE, op.name.c_str(), "", reason, 0, 0, 0};
  if (options.on_progress)
    options.on_progress(options.user, &progress);
}

} // namespace tilewright::rt
