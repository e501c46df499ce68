//===- Target.h - The GPUs that code is compiled for ------------*- C++ -*-===//
//
// Both the compiler and the runtime read these tables, so they are plain data
// with no dependency. To support another GPU, add a row.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_TARGET_TARGET_H
#define TILEWRIGHT_TARGET_TARGET_H

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace tilewright {

/// What the instructions of an architecture can do, beyond those of sm_80.
enum Feature : uint8_t {
  /// TMA, and mbarriers that count bytes.
  kTma = 1,
  /// wgmma, and registers that move between warps. Code that uses them runs
  /// only on GPUs of exactly its compute capability.
  kWgmma = 2,
  /// A kernel may start before the one ahead of it in its stream has ended.
  kDependentLaunch = 4,
  /// A TMA load that names `.shared::cluster` becomes a call into the driver,
  /// which is slow and takes gigabytes of the GPU's memory.
  kSlowClusterTma = 8,
  /// Instructions that convert to and from FP8.
  kFp8Casts = 16,
  /// `mma.sync` multiplies FP8 in hardware, which takes PTX 8.4. On Hopper only
  /// wgmma does.
  kFp8Mma = 32,
};

/// Every GPU that has clusters can run one of this many blocks.
inline constexpr int kPortableCluster = 8;
inline constexpr int kMaxCluster = 16;

struct Architecture {
  std::string_view name;
  /// The compute capability, as 86 for 8.6.
  int capability;
  /// The PTX version that its code declares, as 81 for 8.1, and the CUDA
  /// version of the first driver that loads it. 8.1 is the first with st.async.
  int ptxVersion;
  int driverVersion;
  /// For a block, on the GPUs of this architecture.
  int sharedKiB;
  int maxCluster;
  unsigned features;
  /// The name under which tuning results are looked up, together with the name
  /// of the GPU. The first release had only these three.
  std::string_view family;

  constexpr bool has(Feature feature) const { return features & feature; }
  /// Whether a TMA load can name `.shared::cta` as its destination.
  constexpr bool hasBlockTma() const { return ptxVersion >= 86; }
  /// Whether its PTX runs on a GPU of compute capability `gpu`.
  constexpr bool runsOn(int gpu) const {
    return has(kWgmma) ? gpu == capability : gpu >= capability;
  }
};

inline constexpr unsigned kHopper = kTma | kDependentLaunch | kFp8Casts,
                          kBlackwell = kHopper | kFp8Mma;

/// Oldest first.
inline constexpr Architecture kArchitectures[] = {
    {"sm_80", 80, 81, 12010, 163, 1, 0, "sm_80"},
    {"sm_86", 86, 81, 12010, 99, 1, 0, "sm_80"},
    {"sm_87", 87, 81, 12010, 163, 1, 0, "sm_80"},
    {"sm_89", 89, 84, 12040, 99, 1, kFp8Casts | kFp8Mma, "sm_80"},
    {"sm_90", 90, 81, 12010, 227, 16, kHopper, "sm_90"},
    {"sm_90a", 90, 81, 12010, 227, 16, kHopper | kWgmma, "sm_90a"},
    {"sm_100", 100, 86, 12070, 227, 16, kBlackwell, "sm_90"},
    {"sm_103", 103, 88, 12090, 227, 16, kBlackwell, "sm_90"},
    {"sm_120", 120, 87, 12080, 99, 8, kBlackwell | kSlowClusterTma, "sm_90"},
    {"sm_121", 121, 88, 12090, 99, 8, kBlackwell | kSlowClusterTma, "sm_90"},
};

/// Null if there is none of that name.
constexpr const Architecture *findArchitecture(std::string_view name) {
  const Architecture *found =
      std::ranges::find(kArchitectures, name, &Architecture::name);
  return found == std::end(kArchitectures) ? nullptr : found;
}

/// An architecture, and the limits that code for it must keep.
struct Target {
  /// Null on the CPU.
  const Architecture *arch = nullptr;
  int sharedBytes = 0;
  int maxCluster = 1;

  /// All that a GPU of this architecture has.
  static constexpr Target whole(const Architecture &arch) {
    return {&arch, arch.sharedKiB * 1024, arch.maxCluster};
  }

  /// What the architecture's name asks for. The oldest one's code is promised
  /// to run on every GPU, so it keeps to the least shared memory of any.
  static constexpr Target named(const Architecture &arch) {
    Target target = whole(arch);
    if (&arch == std::begin(kArchitectures))
      for (const Architecture &other : kArchitectures)
        target.sharedBytes =
            std::min(target.sharedBytes, other.sharedKiB * 1024);
    return target;
  }

  constexpr bool has(Feature feature) const { return arch->has(feature); }
  constexpr Target withCluster(int most) const {
    return {arch, sharedBytes, std::min(maxCluster, most)};
  }
  bool operator==(const Target &) const = default;
};

} // namespace tilewright

#endif
