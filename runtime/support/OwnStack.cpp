//===- OwnStack.cpp - Deep recursion, off the caller's stack --------------===//

#include "runtime/support/OwnStack.h"

#include "runtime/support/Text.h"

#include <future>
#include <pthread.h>

namespace tilewright::rt {

namespace {

/// Address space only: a job pays for just the pages that it reaches.
constexpr size_t kStackBytes = size_t(16) << 20;
constexpr std::chrono::milliseconds kPollInterval(50);

thread_local bool isOwnStack = false;

void *runTask(void *task) {
  isOwnStack = true;
  (*static_cast<std::packaged_task<void()> *>(task))();
  return nullptr;
}

} // namespace

void runOnOwnStack(const std::function<void()> &job,
                   const std::function<void()> &whileWaiting) {
  if (isOwnStack)
    return job();
  std::packaged_task<void()> task(std::cref(job));
  std::future<void> outcome = task.get_future();

  // std::thread cannot be given a stack size.
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread;
  int code = ::pthread_create(&thread, &attributes, runTask, &task);
  ::pthread_attr_destroy(&attributes);
  if (code)
    fail(ErrorKind::OutOfMemory,
         "cannot start a thread: ", std::generic_category().message(code));

  struct Joiner {
    pthread_t thread;
    ~Joiner() { ::pthread_join(thread, nullptr); }
  } joiner{thread};
  while (whileWaiting &&
         outcome.wait_for(kPollInterval) == std::future_status::timeout)
    whileWaiting();
  outcome.get();
}

} // namespace tilewright::rt
