//===- DLPack.h - The part of DLPack 1 that we read -------------*- C++ -*-===//
//
// Declared here because distributions still ship headers from before version
// 1. The layouts are fixed for all of major version 1.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PYTHON_BINDING_DLPACK_H
#define TILEWRIGHT_PYTHON_BINDING_DLPACK_H

#include <cstdint>

namespace tilewright::dlpack {

inline constexpr uint32_t kMajorVersion = 1;

inline constexpr int32_t kCpu = 1;
inline constexpr int32_t kCuda = 2;
inline constexpr int32_t kCudaHost = 3;
inline constexpr int32_t kCudaManaged = 13;

inline constexpr uint8_t kInt = 0;
inline constexpr uint8_t kUInt = 1;
inline constexpr uint8_t kFloat = 2;
inline constexpr uint8_t kBFloat = 4;
inline constexpr uint8_t kComplex = 5;
inline constexpr uint8_t kBool = 6;
inline constexpr uint8_t kFloat8E4M3FN = 10;
inline constexpr uint8_t kFloat8E5M2 = 12;

inline constexpr uint64_t kReadOnly = 1;
inline constexpr uint64_t kCopied = 2;

struct Version {
  uint32_t majorNumber;
  uint32_t minorNumber;
};

struct DType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
};

struct Tensor {
  void *data;
  int32_t deviceType;
  int32_t deviceId;
  int32_t rank;
  DType dtype;
  const int64_t *shape;
  const int64_t *strides;
  uint64_t byteOffset;
};

/// What a "dltensor_versioned" capsule points to. A "dltensor" capsule points
/// to a struct that starts with the `Tensor`.
struct VersionedTensor {
  Version version;
  void *manager;
  void *deleter;
  uint64_t flags;
  Tensor tensor;
};

/// The table behind a type's `__dlpack_c_exchange_api__`. Each function
/// returns zero, or sets a Python error.
struct ExchangeApi {
  Version version;
  const ExchangeApi *older;
  void *allocate;
  void *exportOwned;
  void *importOwned;
  /// May be null.
  int (*view)(void *object, Tensor *tensor);
  int (*currentStream)(int32_t deviceType, int32_t deviceId, void **stream);
};

} // namespace tilewright::dlpack

#endif
