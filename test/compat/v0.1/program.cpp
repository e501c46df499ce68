// Usage: program BUNDLE.twb TUNING.json. A user of release 0.1's C++ header.

#include <tilewright/tilewright.hpp>

#include <cassert>
#include <cstdio>

int main(int, char **argv) {
  float x[] = {1, -2, 3}, y[3] = {};
  int64_t size = 3;
  tw_tensor in = {x, TW_F32, TW_DEVICE_CPU, 1, &size, nullptr, nullptr};
  tw_tensor out = in;
  out.data = y;

  tw::Op op = tw::Module::load("rms_gate_norm").op("rms_gate_norm", "T=f32");
  assert(op.name() == "rms_gate_norm" && op.numParams() == 4);
  assert(op.param(3).reuses == 0);
  std::vector<tw::Arg> args = {in, 0.0, 0, {}};
  assert(op.infer(args)[0].shape[0] == 3 && op.scratchSize(args) == 0);
  op.tune(args);
  op({in, 0.0, 0, out}, tw::CallOptions(nullptr));
  tw::synchronize(TW_DEVICE_CPU);
  assert(y[1] == -1 && tw::counters().launches == 1);

  tw::Module bundle = tw::Module::loadBundle(argv[1]);
  bundle.loadTuning(argv[2]);
  bundle.saveTuning("saved.json");
  try {
    tw::Module::fromSource("tile.op", "cut.mlir");
  } catch (const tw::Error &error) {
    assert(error.status() == TW_ERROR_COMPILE);
    std::puts("done");
  }
}
