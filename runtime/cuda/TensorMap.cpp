//===- TensorMap.cpp - Views for the GPU's copy engine --------------------===//

#include "runtime/cuda/TensorMap.h"

namespace tilewright::rt {

namespace {

constexpr int64_t kGranule = 16;
constexpr size_t kSmallTensorBytes = size_t(128) << 10;
constexpr int64_t kStrideLimit = int64_t(1) << 40;

CUtensorMapDataType bitsOfSize(int bytes) {
  return bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
         : bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
         : bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                      : CU_TENSOR_MAP_DATA_TYPE_UINT64;
}

CUtensorMapDataType floatsOf(DType type) {
  return type == DType::F16    ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16
         : type == DType::BF16 ? CU_TENSOR_MAP_DATA_TYPE_BFLOAT16
         : type == DType::F32  ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32
                               : bitsOfSize(byteSize(type));
}

CUtensorMapSwizzle swizzleOver(int bytes) {
  return bytes == 32   ? CU_TENSOR_MAP_SWIZZLE_32B
         : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                       : CU_TENSOR_MAP_SWIZZLE_128B;
}

} // namespace

bool isMappable(const View &view) {
  if (size_t(view.rank) > kMaxMappedRank || devicePointer(view.data) % kGranule)
    return false;
  int64_t bytes = byteSize(view.type);
  bool hasInner = false;
  for (int axis = view.rank - 1; axis >= 0; --axis) {
    auto [size, stride] = view.axis(axis).back();
    if (view.axis(axis).size() > 1 || size < 1 || size > kMaxMappedExtent)
      return false;
    if (stride == 1 && !hasInner)
      hasInner = true;
    else if (size > 1 && (stride < 1 || stride >= kStrideLimit / bytes ||
                          stride * bytes % kGranule))
      return false;
  }
  return hasInner;
}

void encodeTensorMap(const Gpu &gpu, const TensorMap &map, const View &view,
                     CUtensorMap &encoded) {
  int bytes = byteSize(view.type);
  cuuint64_t sizes[kMaxMappedRank] = {}, strides[kMaxMappedRank] = {};
  cuuint32_t box[kMaxMappedRank] = {}, steps[kMaxMappedRank] = {};
  for (size_t i = 0; i < map.axes.size(); ++i) {
    auto [size, stride] = view.axis(map.axes[i]).back();
    sizes[i] = size;
    strides[i] = size > 1 ? stride * bytes : kGranule;
    box[i] = map.box[i];
    steps[i] = 1;
  }
  checkCuda(driver().encodeTensorMap(
                &encoded, map.typed ? floatsOf(view.type) : bitsOfSize(bytes),
                map.axes.size(), view.data, sizes, strides + 1, box, steps,
                CU_TENSOR_MAP_INTERLEAVE_NONE, swizzleOver(map.box[0] * bytes),
                CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
            "describe a view to TMA");
  // NVIDIA's notes on driver 595.71 list this fault and its remedy: on
  // Blackwell, the map of a small tensor that is not dense may read outside its
  // memory unless bit 85 is cleared.
  if (gpu.isBlackwell() && view.span().bytes() < kSmallTensorBytes)
    encoded.opaque[1] &= ~(uint64_t(1) << 21);
}

} // namespace tilewright::rt
