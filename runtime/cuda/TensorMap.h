//===- TensorMap.h - Views for the GPU's copy engine ------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CUDA_TENSORMAP_H
#define TILEWRIGHT_RUNTIME_CUDA_TENSORMAP_H

#include "runtime/Variant.h"
#include "runtime/call/View.h"
#include "runtime/cuda/Gpu.h"

namespace tilewright::rt {

/// The fact `ArgFacts::mappable`, of a view that is present.
bool isMappable(const View &view);

void encodeTensorMap(const Gpu &gpu, const TensorMap &map, const View &view,
                     CUtensorMap &encoded);

} // namespace tilewright::rt

#endif
