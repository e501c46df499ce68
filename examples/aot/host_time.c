/* The host's time for one call of an op, beside a bare cuLaunchKernel of an
 * empty kernel with as many blocks and a like number of parameters. */

#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */

#include "check.h"
#include "norm.h"

#include <time.h>

/* A batch is short enough that the driver's queue never fills. */
enum { kRows = 32, kColumns = 8192, kBatch = 200, kRounds = 201 };

static const char kEmptyKernel[] =
    ".version 7.0\n.target sm_80\n.address_size 64\n"
    ".visible .entry empty(.param .u64 a, .param .u64 b, .param .u64 c,\n"
    "    .param .u64 d, .param .u64 e, .param .u64 f) { ret; }\n";

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) {
  double difference = *(const double *)a - *(const double *)b;
  return (difference > 0) - (difference < 0);
}

static double median(double *samples) {
  qsort(samples, kRounds, sizeof(double), ascending);
  return samples[kRounds / 2];
}

int main(void) {
  CUstream stream = open_gpu();
  CUmodule module;
  CUfunction empty;
  check_cuda(cuModuleLoadDataEx(&module, kEmptyKernel, 0, NULL, NULL));
  check_cuda(cuModuleGetFunction(&empty, module, "empty"));

  size_t bytes = sizeof(float) * kRows * kColumns;
  CUdeviceptr memory;
  check_cuda(cuMemAlloc(&memory, 2 * bytes));
  check_cuda(cuMemsetD8Async(memory, 0, bytes, stream));
  int64_t shape[] = {kRows, kColumns};
  tw_tensor x = {
      .data = (void *)memory, .dtype = TW_F32, .rank = 2, .shape = shape};
  tw_tensor y = x;
  y.data = (void *)(memory + bytes);
  tw_call_options options = TW_CALL_OPTIONS_INIT;
  options.stream = stream;
  void *params[] = {&memory, &memory, &memory, &memory, &memory, &memory};

  /* The two take turns, and the medians ignore the first, cold round. */
  double bare[kRounds];
  double ours[kRounds];
  for (int round = 0; round < kRounds; ++round) {
    double start = microseconds();
    for (int i = 0; i < kBatch; ++i)
      check_cuda(cuLaunchKernel(empty, kRows, 1, 1, 256, 1, 1, 0, stream,
                                params, NULL));
    bare[round] = (microseconds() - start) / kBatch;
    check_cuda(cuStreamSynchronize(stream));

    start = microseconds();
    for (int i = 0; i < kBatch; ++i)
      check(norm_rms_gate_norm(&x, 1, 0, &y, &options));
    ours[round] = (microseconds() - start) / kBatch;
    check_cuda(cuStreamSynchronize(stream));
  }
  printf("cuLaunchKernel: %.3f us\n", median(bare));
  printf("rms_gate_norm:  %.3f us\n", median(ours));
  printf("difference:     %.3f us\n", median(ours) - median(bare));
  return 0;
}
