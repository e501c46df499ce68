//===- OlderGlibc.cpp - Running on glibc 2.35 -----------------------------===//
//
// Debian's LLVM calls arc4random, to name temporary files. Nothing else that we
// link needs glibc 2.36, which Ubuntu 22.04 lacks, so the linker's --wrap sends
// those calls here.
//
//===----------------------------------------------------------------------===//

#include <cstdint>
#include <random>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name.
extern "C" uint32_t __wrap_arc4random() { return std::random_device()(); }
