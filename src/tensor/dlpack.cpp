#include "ortkit/dlpack.hpp"

#include <dlpack/dlpack.h>
#include <fmt/format.h>

#include <algorithm>

#include "ortkit/error.hpp"
#include "tensor/dtype.hpp"
#include "tensor/shape.hpp"

namespace ortkit {
namespace {

struct DlType {
  DType dtype;
  DLDataTypeCode code;
};

constexpr DlType dl_types[] = {{DType::float16, kDLFloat},
                               {DType::float32, kDLFloat},
                               {DType::float64, kDLFloat},
                               {DType::bfloat16, kDLBfloat},
                               {DType::int2, kDLInt},
                               {DType::int4, kDLInt},
                               {DType::int8, kDLInt},
                               {DType::int16, kDLInt},
                               {DType::int32, kDLInt},
                               {DType::int64, kDLInt},
                               {DType::uint2, kDLUInt},
                               {DType::uint4, kDLUInt},
                               {DType::uint8, kDLUInt},
                               {DType::uint16, kDLUInt},
                               {DType::uint32, kDLUInt},
                               {DType::uint64, kDLUInt},
                               {DType::boolean, kDLBool},
                               {DType::complex64, kDLComplex},
                               {DType::complex128, kDLComplex},
                               {DType::float8_e4m3fn, kDLFloat8_e4m3fn},
                               {DType::float8_e4m3fnuz, kDLFloat8_e4m3fnuz},
                               {DType::float8_e5m2, kDLFloat8_e5m2},
                               {DType::float8_e5m2fnuz, kDLFloat8_e5m2fnuz},
                               {DType::float8_e8m0fnu, kDLFloat8_e8m0fnu},
                               {DType::float4_e2m1fn, kDLFloat4_e2m1fn}};

struct Exported {
  Value value;
  Shape shape;
  Shape strides;
  DLManagedTensorVersioned managed;
};

[[noreturn]] void refuse_dlpack(std::string summary, std::vector<std::string> fix = {}) {
  throw Error({.code = Code::input_mismatch,
               .subject = "dlpack",
               .summary = std::move(summary),
               .fix = std::move(fix)});
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  if (tensor::element_count(shape) == 0) return strides;
  for (std::size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return strides;
}

void release_exported(DLManagedTensorVersioned* self) { delete static_cast<Exported*>(self->manager_ctx); }

Device device_of(const DLManagedTensorVersioned& managed) {
  // A tensor of our own is the only kind whose WebGPU context we can know.
  if (managed.deleter == release_exported)
    return static_cast<const Exported*>(managed.manager_ctx)->value.device();
  const DLDevice device = managed.dl_tensor.device;
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return {};
  if (device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged)
    return {Device::Kind::cuda, device.device_id};
  refuse_dlpack(
      fmt::format("the tensor is on DLPack's device type {}, but only the CPU and CUDA can be taken",
                  static_cast<int>(device.device_type)));
}

DType dtype_from(const DLManagedTensorVersioned& managed) {
  const DLDataType type = managed.dl_tensor.dtype;
  const auto* known = std::ranges::find_if(dl_types, [&](const DlType& entry) {
    return entry.code == type.code && tensor::bit_width(entry.dtype) == type.bits;
  });
  const bool padded = (managed.flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED) != 0 && type.bits < 8;
  if (known != std::end(dl_types) && type.lanes == 1 && !padded) return known->dtype;
  refuse_dlpack(fmt::format("ONNX has no type for DLPack's code {} with {} bits and {} lanes{}", type.code,
                            type.bits, type.lanes, padded ? ", padded" : ""));
}

void require_dense(const DLTensor& source, const Shape& shape) {
  const Shape dense = dense_strides(shape);
  if (source.strides == nullptr || tensor::element_count(shape) == 0) return;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1 || source.strides[i] == dense[i]) continue;
    refuse_dlpack(
        fmt::format("a tensor of shape {} must have the strides {}, but has {}", tensor::format_shape(shape),
                    tensor::format_shape(dense), tensor::format_shape({source.strides, shape.size()})),
        {"make it contiguous first"});
  }
}

}  // namespace

DLManagedTensorVersioned* to_dlpack(const Value& tensor) {
  const auto* type = std::ranges::find(dl_types, tensor.dtype(), &DlType::dtype);
  if (type == std::end(dl_types)) refuse_dlpack(fmt::format("DLPack cannot hold {}", to_string(tensor)));
  constexpr DLDeviceType device_types[] = {kDLCPU, kDLCUDA, kDLWebGPU, kDLExtDev};

  auto* exported = new Exported{
      .value = tensor,
      .shape = tensor.shape(),
      .strides = dense_strides(tensor.shape()),
      .managed = {.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                  .manager_ctx = nullptr,
                  .deleter = release_exported,
                  .flags = tensor.is_writable() ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY,
                  .dl_tensor = {
                      .data = tensor.address(),
                      .device = {device_types[static_cast<int>(tensor.device().kind)], tensor.device().index},
                      .ndim = static_cast<std::int32_t>(tensor.shape().size()),
                      .dtype = {static_cast<std::uint8_t>(type->code),
                                static_cast<std::uint8_t>(tensor::bit_width(type->dtype)), 1},
                      .shape = nullptr,
                      .strides = nullptr,
                      .byte_offset = 0}}};
  exported->managed.manager_ctx = exported;
  exported->managed.dl_tensor.shape = exported->shape.data();
  exported->managed.dl_tensor.strides = exported->strides.data();
  return &exported->managed;
}

Value from_dlpack(DLManagedTensorVersioned* tensor) {
  if (tensor == nullptr) refuse_dlpack("the DLPack tensor is null");
  if (tensor->version.major != DLPACK_MAJOR_VERSION) {
    refuse_dlpack(fmt::format("the tensor has DLPack version {}, but ortkit reads {}", tensor->version.major,
                              DLPACK_MAJOR_VERSION));
  }
  const DLTensor& source = tensor->dl_tensor;
  if (source.ndim < 0 || (source.ndim > 0 && source.shape == nullptr))
    refuse_dlpack(fmt::format("the tensor has no shape for its rank of {}", source.ndim));
  const Device device = device_of(*tensor);
  const DType dtype = dtype_from(*tensor);
  const Shape shape(source.shape, source.shape + source.ndim);
  require_dense(source, shape);
  const std::size_t size = tensor::byte_count(dtype, shape);
  if (source.data == nullptr && size > 0)
    refuse_dlpack(fmt::format("the tensor has {} bytes, but no address", size));

  const std::shared_ptr<const void> owner(tensor, [](DLManagedTensorVersioned* managed) {
    if (managed->deleter != nullptr) managed->deleter(managed);
  });
  std::byte* start = static_cast<std::byte*>(source.data) + source.byte_offset;
  if ((tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0)
    return Value::view_device(dtype, shape, start, device, owner);
  return Value::view_device(dtype, shape, static_cast<const std::byte*>(start), device, owner);
}

}  // namespace ortkit
