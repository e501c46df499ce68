//===- Classify.cpp - The facts of a call ---------------------------------===//
//
// A key is: foldedGrid; each type; for each parameter its flags, then two
// bytes for each axis; three bytes for each size symbol. `facts` reads the
// key back, so the code and the key that finds it cannot disagree.
//
//===----------------------------------------------------------------------===//

#include "runtime/call/Classify.h"

#include "runtime/call/Bind.h"
#include "runtime/cuda/TensorMap.h"

#include <algorithm>
#include <bit>

namespace tilewright::rt {

namespace {

enum ViewFlags : uint8_t {
  kPresent = 1,
  kAligned = 2,
  kReused = 4,
  kMappable = 8
};
constexpr int kUnit = 8;
constexpr size_t kBytesPerSize = 3;

/// The log of the largest power of two, up to `cap`, that divides `bits`.
int logDivisor(uint64_t bits, int cap) { return std::countr_zero(bits | cap); }

int lanesPerVector(DType type) {
  return kVectorBytes >> std::countr_zero(unsigned(byteSize(type)));
}

/// Zero for zero, and else one more than the log, rounded up.
int magnitude(int64_t value) {
  return value ? 1 + static_cast<int>(std::bit_width(uint64_t(value - 1))) : 0;
}

int64_t upperBound(int magnitude) {
  return magnitude ? int64_t(1) << (magnitude - 1) : 0;
}

/// With its magnitude, this fixes a size's bucket.
bool refinement(const SizeSymbol &symbol, int64_t value) {
  return symbol.sizesTile
             ? value <= kMaxTileBucket && (value & (value - 1)) == 0
             : value <= INT32_MAX;
}

/// Some sizes get code of their own: the few trips of a loop, and widths such
/// as 768, which would leave much of a padded tile empty. This is such a size
/// in sixteenths of its power of two, and zero for any other.
int sixteenths(const SizeSymbol &symbol, int64_t value) {
  constexpr int64_t mostTrips = 8, grain = 128, widest = 32768;
  bool isTrips = symbol.boundsLoop && value <= mostTrips;
  if (value == 0 ||
      !(isTrips || (symbol.sizesTile && value % grain == 0 && value < widest)))
    return 0;
  int log = magnitude(value) - 1;
  int64_t parts = 16 * value >> log;
  return parts << log == 16 * value && (isTrips || parts < 15) ? int(parts) : 0;
}

SizeFacts bucket(const SizeSymbol &symbol, int magnitude, bool refined) {
  int64_t bound = upperBound(magnitude);
  if (!symbol.sizesTile)
    return {0, refined ? INT32_MAX : kMaxSize};
  if (refined)
    return {bound, bound};
  if (bound > kMaxTileBucket)
    return {kMaxTileBucket + 1, kMaxSize};
  return {bound / 2 + 1, bound - 1};
}

} // namespace

SizeFacts sizeBucket(const SizeSymbol &symbol, int64_t value) {
  return bucket(symbol, magnitude(value), refinement(symbol, value));
}

SizeFacts widened(const SizeSymbol &symbol, SizeFacts facts) {
  if (symbol.kind != SizeSymbol::Kind::Size || facts.min != facts.max)
    return facts;
  SizeFacts whole = sizeBucket(symbol, facts.min);
  return {whole.min, whole.max, facts.divisor};
}

KeyLayout::KeyLayout(const OpPlan &op) {
  for (size_t i = 0; i < op.sizes.size(); ++i)
    alwaysDivided |= uint64_t(op.sizes[i].sizesTile) << i;
  for (const Param &param : op.params) {
    if (param.binds >= 0)
      alwaysDivided |= uint64_t(1) << param.binds;
    for (const Axis &axis : param.axes)
      axisSymbols.push_back(symbolsIn(op, axis.extent));
  }
  bytes = 1 + op.types.size() + op.params.size() + 2 * axisSymbols.size() +
          kBytesPerSize * op.sizes.size();
}

CallKey::CallKey(const KeyLayout &layout, const Frame &frame, bool foldedGrid)
    : frame(frame), packed(layout.bytes) {
  char *out = packed.data();
  auto put = [&out](int64_t byte) { *out++ = static_cast<char>(byte); };
  put(foldedGrid);
  for (DType type : frame.types)
    put(static_cast<int>(type));

  uint64_t divided = layout.alwaysDivided;
  const uint64_t *axisSymbols = layout.axisSymbols.data();
  int mostLanes = 1;
  size_t index = 0;
  for (const Param &param : frame.op.params) {
    const View &view = frame.views[index];
    size_t rank = param.axes.size();
    if (!param.isView) {
      const Scalar &scalar = frame.scalarParam(index);
      bool stored = scalar.kind == Scalar::Kind::Stored;
      put(stored ? 1 + static_cast<int>(scalar.storedAs) : 0);
    } else if (!view.present()) {
      out = std::fill_n(out, 1 + 2 * rank, 0);
    } else {
      bool aligned = reinterpret_cast<uintptr_t>(view.data) % kVectorBytes == 0;
      put(kPresent | (aligned ? kAligned : 0) |
          (isReused(frame, index) ? kReused : 0) |
          (frame.op.multiplies && isMappable(view) ? kMappable : 0));
      int lanes = lanesPerVector(view.type);
      mostLanes = std::max(mostLanes, lanes);
      for (size_t axis = 0; axis < rank; ++axis) {
        std::span<const View::Level> levels = view.axis(static_cast<int>(axis));
        View::Level inner = levels.back();
        bool unit = inner.stride == 1;
        uint64_t bits = !unit               ? inner.stride
                        : levels.size() > 1 ? inner.size
                                            : 0;
        for (const View::Level &outer : levels.first(levels.size() - 1))
          bits |= outer.stride;
        put(static_cast<int>(levels.size()));
        put((unit ? kUnit : 0) | logDivisor(bits, lanes));
        if (unit)
          divided |= axisSymbols[axis];
      }
    }
    axisSymbols += rank;
    ++index;
  }

  index = 0;
  for (const SizeSymbol &symbol : frame.op.sizes) {
    int64_t value = frame.scalars[index].integer;
    if (symbol.kind == SizeSymbol::Kind::Size) {
      put(magnitude(value));
      put(int(refinement(symbol, value)) |
          (frame.op.multiplies ? 0 : sixteenths(symbol, value) << 1));
      put(divided >> index & 1 ? logDivisor(value, mostLanes) : 0);
    } else {
      int64_t choice = 0;
      if (symbol.kind == SizeSymbol::Kind::Option)
        choice =
            std::ranges::find(symbol.choices, value) - symbol.choices.begin();
      put(0);
      put(choice);
      put(choice >> 8);
    }
    ++index;
  }
}

Facts CallKey::facts() const {
  const char *in = packed.data();
  auto get = [&in] { return static_cast<uint8_t>(*in++); };
  Facts facts;
  facts.foldedGrid = get();
  for (size_t i = 0; i < frame.types.size(); ++i)
    facts.types.push_back(static_cast<DType>(get()));

  for (const Param &param : frame.op.params) {
    ArgFacts &arg = facts.args.emplace_back();
    int flags = get();
    if (!param.isView) {
      if (flags)
        arg.storedAs = static_cast<DType>(flags - 1);
      continue;
    }
    arg.present = flags & kPresent;
    arg.reused = flags & kReused;
    arg.mappable = flags & kMappable;
    if (arg.present)
      arg.alignment =
          flags & kAligned ? kVectorBytes : byteSize(frame.typeOf(param.type));
    arg.axes.resize(param.axes.size());
    for (AxisFacts &axis : arg.axes) {
      axis.levels = std::max<int>(get(), 1);
      int stride = get();
      axis.unit = stride & kUnit;
      axis.divisor = int64_t(1) << stride % kUnit;
    }
  }

  for (const SizeSymbol &symbol : frame.op.sizes) {
    SizeFacts &size = facts.sizes.emplace_back();
    int first = get();
    int second = get();
    int third = get();
    if (symbol.kind == SizeSymbol::Kind::Size) {
      size = bucket(symbol, first, second & 1);
      if (int parts = second >> 1)
        size.min = size.max = upperBound(first) * parts / 16;
      size.divisor = int64_t(1) << third;
    } else if (symbol.kind == SizeSymbol::Kind::Option) {
      size.min = size.max = symbol.choices[second | third << 8];
    }
  }
  return facts;
}

std::vector<int64_t> CallKey::tuningBuckets() const {
  std::vector<int64_t> buckets;
  for (const char *in = packed.end() - kBytesPerSize * frame.numSizes;
       in != packed.end(); in += kBytesPerSize)
    buckets.push_back(upperBound(*in));
  return buckets;
}

std::string variantKey(const Variant &variant) {
  const Facts &facts = variant.facts;
  const Target &target = variant.target;
  std::string key = cat(variant.op, " ", target.arch->name, " ",
                        target.sharedBytes, " ", target.maxCluster, " ",
                        facts.foldedGrid, " [", join(facts.types), "]");
  for (const SizeFacts &size : facts.sizes)
    key += cat(" ", size.min, ":", size.max, "/", size.divisor);
  for (const ArgFacts &arg : facts.args) {
    key += cat(" (", arg.present, arg.reused, arg.mappable, " ", arg.alignment,
               " ", arg.storedAs ? dtypeName(*arg.storedAs) : "-");
    for (const AxisFacts &axis : arg.axes)
      key += cat(" ", axis.levels, ":", axis.unit, "/", axis.divisor);
    key += ")";
  }
  return cat(key, " [", join(variant.config.tunables), "] ",
             variant.config.warps, " ", variant.config.cluster, " ",
             variant.config.stages);
}

} // namespace tilewright::rt
