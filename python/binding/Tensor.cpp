//===- Tensor.cpp - From a Python object to a tw_tensor -------------------===//

#include "Tensor.h"

#include <bit>

namespace tilewright::python {

static std::optional<tw_dtype> convert(dlpack::DType type, bool asBits) {
  struct Row {
    uint8_t code, bits;
    tw_dtype dtype;
  };
  // The commonest first.
  static constexpr Row kRows[] = {{dlpack::kFloat, 32, TW_F32},
                                  {dlpack::kBFloat, 16, TW_BF16},
                                  {dlpack::kFloat, 16, TW_F16},
                                  {dlpack::kInt, 64, TW_I64},
                                  {dlpack::kInt, 32, TW_I32},
                                  {dlpack::kInt, 16, TW_I16},
                                  {dlpack::kInt, 8, TW_I8},
                                  {dlpack::kFloat, 64, TW_F64},
                                  {dlpack::kBool, 8, TW_I1},
                                  {dlpack::kFloat8E4M3FN, 8, TW_F8E4M3FN},
                                  {dlpack::kFloat8E5M2, 8, TW_F8E5M2},
                                  {dlpack::kUInt, 8, TW_U8},
                                  {dlpack::kUInt, 16, TW_U16},
                                  {dlpack::kUInt, 32, TW_U32},
                                  {dlpack::kUInt, 64, TW_U64}};
  for (const Row &row : kRows)
    if (row.code == (asBits ? dlpack::kInt : type.code) &&
        row.bits == type.bits && type.lanes == 1)
      return row.dtype;
  return std::nullopt;
}

static std::string nameOf(dlpack::DType type) {
  std::string bits = std::to_string(type.bits);

  if (type.code == dlpack::kComplex)
    return "complex" + bits;
  return "DLPack code " + std::to_string(type.code) + " of " + bits + " bits";
}

/// The first line of the error's text. PyTorch appends a C++ backtrace.
static std::string cannotShare(nb::python_error &&error) {
  if (!error.matches(PyExc_Exception))
    throw std::move(error);
  std::string text = nb::str(error.value()).c_str();
  return "cannot share its memory: " + text.substr(0, text.find('\n'));
}

std::string Loan::take(nb::handle object, const Framework &framework,
                       bool written, const View *view, nb::handle exported) {
  if (framework.kind == Framework::Kind::TorchWrapper)
    return "is a " + typeNameOf(object) +
           ", which only an op from tilewright.register can take";

  // This table cannot say that memory is read-only. PyTorch's never is.
  if (framework.exchange && (!written || framework.isTorch())) {
    dlpack::Tensor source;
    if (framework.exchange->view(object.ptr(), &source) != 0)
      return cannotShare(nb::python_error());
    return describe(source, view);
  }

  try {
    // We never consume the capsule, so it frees the export when it dies.
    capsule = exported.is_valid()
                  ? nb::borrow(exported)
                  : framework.adapter.attr(written ? "export"
                                                   : "export_input")(object);
  } catch (nb::python_error &error) {
    return cannotShare(std::move(error));
  }
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor"))
    return describe(*static_cast<const dlpack::Tensor *>(
                        PyCapsule_GetPointer(capsule.ptr(), "dltensor")),
                    view);
  if (!PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned"))
    return "did not return a DLPack capsule from __dlpack__";
  const auto *managed = static_cast<const dlpack::VersionedTensor *>(
      PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
  if (managed->version.majorNumber != dlpack::kMajorVersion)
    return "uses a version of DLPack other than 1";
  if (written && (managed->flags & (dlpack::kReadOnly | dlpack::kCopied)))
    return "must be writable, but is read-only";
  return describe(managed->tensor, view);
}

std::string Loan::describe(const dlpack::Tensor &source, const View *view) {
  int32_t device = TW_DEVICE_CPU;
  if (source.deviceType == dlpack::kCuda ||
      source.deviceType == dlpack::kCudaManaged)
    device = source.deviceId;
  else if (source.deviceType != dlpack::kCpu &&
           source.deviceType != dlpack::kCudaHost)
    return "must be on the CPU or a CUDA device, but has DLPack device type " +
           std::to_string(source.deviceType);

  bool asBits = view && view->bits;
  std::optional<tw_dtype> dtype = convert(source.dtype, asBits);
  if (!dtype)
    return std::string(asBits ? "must have elements of 1, 2, 4 or 8 bytes"
                              : "must have a bool, integer, f8E4M3FN, f8E5M2, "
                                "f16, bf16, f32 or f64 dtype") +
           ", but has " + nameOf(source.dtype);
  if (source.rank > TW_MAX_RANK)
    return "must have at most " + std::to_string(TW_MAX_RANK) +
           " axes, but has " + std::to_string(source.rank);
  isComplex = source.dtype.code == dlpack::kComplex;

  int shift = std::countr_zero(tw_dtype_size(*dtype));
  uint64_t dense = 1;
  for (int axis = source.rank; axis-- > 0;) {
    shape[axis] = source.shape[axis];
    uint64_t stride = source.strides ? source.strides[axis] : dense;
    // Going through bytes restores the sign of a negative stride that its
    // producer divided as an unsigned number, and changes no other.
    strides[axis] = static_cast<int64_t>(stride << shift) >> shift;
    dense *= shape[axis];
  }
  if (view && view->swap && source.rank >= 2) {
    std::swap(shape[0], shape[1]);
    std::swap(strides[0], strides[1]);
  }

  tensor.data = source.data
                    ? static_cast<char *>(source.data) + source.byteOffset
                    : nullptr;
  tensor.dtype = *dtype;
  tensor.device = device;
  tensor.rank = source.rank;
  tensor.shape = shape.data();
  tensor.strides = strides.data();
  tensor.fold = view && view->fold ? view->fold->data() : nullptr;
  return {};
}

} // namespace tilewright::python
