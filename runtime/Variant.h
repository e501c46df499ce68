//===- Variant.h - One compiled form of a kernel ----------------*- C++ -*-===//
//
// A variant is a kernel compiled for some facts about its arguments, a config
// and a target. Facts are promises: the runtime launches a variant only
// with arguments that keep them. Default-constructed facts promise nothing.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_RUNTIME_VARIANT_H
#define TILEWRIGHT_RUNTIME_VARIANT_H

#include "target/DType.h"
#include "target/Target.h"

#include <string>
#include <vector>

namespace tilewright::rt {

/// No size, and no extent of a grid, is above this.
inline constexpr int64_t kMaxSize = int64_t(1) << 48;

/// The most axes, and the largest extent, of a view that is `mappable`. The
/// copy engine's coordinates have 32 bits, and a tile may reach past the
/// extent.
inline constexpr size_t kMaxMappedRank = 5;
inline constexpr int64_t kMaxMappedExtent = int64_t(1) << 30;

/// A size lies in [min, max] and is a multiple of `divisor`, a power of two.
struct SizeFacts {
  int64_t min = 0;
  int64_t max = kMaxSize;
  int64_t divisor = 1;
  bool operator==(const SizeFacts &) const = default;
};

/// A view's axis is one or more levels, outermost first, each a size and a
/// stride in elements. It has several when it folds tensor axes that do not
/// merge. Code for n levels serves fewer, given outer levels of size 1 and
/// stride 0.
struct AxisFacts {
  int levels = 1;
  /// The innermost level has stride 1.
  bool unit = false;
  /// A power of two that divides every stride but that unit one and, if there
  /// are several levels and `unit` holds, the innermost level's size.
  int64_t divisor = 1;
  bool operator==(const AxisFacts &) const = default;
};

struct ArgFacts {
  /// False for an optional view that was left out.
  bool present = true;
  /// A power of two that divides a view's address. The address is always a
  /// multiple of the element's size, whatever this says.
  int alignment = 1;
  std::vector<AxisFacts> axes;
  /// Set if a scalar is read from device memory, where it has this type.
  std::optional<DType> storedAs;
  /// This output may be the very view that it `reuses`.
  bool reused = false;
  /// A `TensorMap` can describe the view, with its last unit axis innermost.
  /// Only ops that multiply tiles are told.
  bool mappable = false;
  bool operator==(const ArgFacts &) const = default;
};

/// The vectors follow `OpPlan::types`, `sizes` and `params`. An option has
/// min == max; a tunable's entry is ignored.
struct Facts {
  std::vector<DType> types;
  std::vector<SizeFacts> sizes;
  std::vector<ArgFacts> args;
  /// If false, grid axis i is the hardware's axis i, with `cluster` blocks for
  /// each program along x. If true, any grid fits: the program's number, axis
  /// 0 fastest, is (blockIdx.y * gridDim.x + blockIdx.x) / cluster, and blocks
  /// past the last program do nothing.
  bool foldedGrid = false;
  bool operator==(const Facts &) const = default;
};

/// What the autotuner chooses.
struct Config {
  /// The op's tunables in order. Zero asks for the default.
  std::vector<int64_t> tunables;
  /// Warps in a block, and blocks in a cluster. Zero lets the compiler choose.
  int warps = 0;
  int cluster = 0;
  /// How far ahead the operands of a `dot` are loaded, at most. It stays zero
  /// in a kernel that has none.
  int stages = 0;
  bool operator==(const Config &) const = default;
};

struct Variant {
  /// Index into `Plan::ops`.
  int op = 0;
  Facts facts;
  Config config;
  Target target;
  /// For each size, about what it is in the calls at hand, or zero. It only
  /// guides the default config, and may be left empty.
  std::vector<int64_t> typical;
  bool operator==(const Variant &) const = default;
};

/// Where one parameter of the PTX entry comes from. A `Scalar` has its own
/// type (one byte for `i1`), and a `TensorMap` 128 bytes; every other kind is
/// 64 bits wide.
struct KernelParam {
  enum class Kind : uint8_t {
    Address,    ///< of view, or device-resident scalar, `index`
    Stride,     ///< of view `index`, at `axis` and `level`
    LevelSize,  ///< of view `index`, at `axis` and `level`
    Scalar,     ///< the value of parameter `index`
    Size,       ///< the value of size symbol `index`
    GridExtent, ///< programs along grid axis `index`
    TensorMap,  ///< entry `index` of `KernelCode::tensorMaps`
    /// The address of a zeroed 32-bit word. A failed check stores its number
    /// there: one more than its index in `KernelCode::checks`.
    ErrorWord,
  };
  Kind kind = Kind::Address;
  int index = 0;
  int axis = 0;
  int level = 0;
  bool operator==(const KernelParam &) const = default;
};

/// How the GPU's copy engine sees a view. The lists start with the unit axis.
struct TensorMap {
  int view = 0;
  std::vector<int> axes;
  /// The elements that one copy moves along each axis. Those along the first
  /// take 32, 64 or 128 bytes, which is also the span of the swizzle.
  std::vector<int> box;
  /// TMA adds to the elements, so it must know which floats they are.
  bool typed = false;
  bool operator==(const TensorMap &) const = default;
};

struct DataCheck {
  std::string message;
  std::string location;
};

struct KernelCode {
  std::string ptx;
  /// Machine code for the same PTX. Only bundles have it, on request.
  std::string cubin;
  std::string entry;
  /// The config with every default filled in. The runtime passes the cluster
  /// size at launch, if above 1.
  Config config;
  /// Along x. A block has these beyond its `warps`, to load for the others.
  int producerThreads = 0;
  int threads() const { return 32 * config.warps + producerThreads; }
  /// Each block runs whole programs, one after another, so any number of
  /// clusters along x will do. Unless the grid is folded, it may have at most
  /// 2^30 programs.
  bool persistent = false;
  /// Dynamic shared memory for each block.
  int sharedBytes = 0;
  /// The kernel waits for earlier work in its stream before it touches global
  /// memory, so it may be launched with programmatic stream serialization.
  bool dependentLaunch = false;
  std::vector<KernelParam> params;
  std::vector<TensorMap> tensorMaps;
  std::vector<DataCheck> checks;
};

} // namespace tilewright::rt

#endif
