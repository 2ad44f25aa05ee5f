#include "ortkit/dlpack.hpp"

#include <dlpack/dlpack.h>

#include <memory>

#include "values.hpp"

// DLPack's capsules. Before its version 1 they held another struct, which PyTorch and CuPy long went on
// using.
namespace ortkit::python {
namespace {

template <class Managed>
constexpr const char* capsule_name = "dltensor";
template <>
constexpr const char* capsule_name<DLManagedTensorVersioned> = "dltensor_versioned";

template <class Managed>
Managed* unconsumed(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
}

template <class Managed>
nb::object make_capsule(Managed* tensor) {
  PyObject* capsule = PyCapsule_New(tensor, capsule_name<Managed>, [](PyObject* self) {
    if (auto* left = unconsumed<Managed>(self)) left->deleter(left);
  });
  if (capsule != nullptr) return nb::steal(capsule);
  tensor->deleter(tensor);
  throw nb::python_error();
}

// One of the two structs around the other, which it then owns.
template <class Outer, class Inner>
std::unique_ptr<Outer> wrap_managed(Inner* inner) {
  auto outer = std::make_unique<Outer>();
  outer->dl_tensor = inner->dl_tensor;
  outer->manager_ctx = inner;
  outer->deleter = [](Outer* self) {
    const std::unique_ptr<Outer> owned(self);
    auto* held = static_cast<Inner*>(self->manager_ctx);
    if (held->deleter != nullptr) held->deleter(held);
  };
  return outer;
}

Value from_capsule(nb::handle capsule) {
  if (auto* tensor = unconsumed<DLManagedTensorVersioned>(capsule.ptr())) {
    Value value = from_dlpack(tensor);
    PyCapsule_SetName(capsule.ptr(), "used_dltensor_versioned");
    return value;
  }
  auto* legacy = unconsumed<DLManagedTensor>(capsule.ptr());
  if (legacy == nullptr) throw nb::type_error("__dlpack__ did not return an unused DLPack capsule");
  auto tensor = wrap_managed<DLManagedTensorVersioned>(legacy);
  tensor->version = {DLPACK_MAJOR_VERSION, 0};
  Value value = from_dlpack(tensor.get());
  tensor.release();  // NOLINT(bugprone-unused-return-value): the value owns it now
  PyCapsule_SetName(capsule.ptr(), "used_dltensor");
  return value;
}

nb::object to_capsule(const Value& value, bool versioned) {
  if (versioned) return make_capsule(to_dlpack(value));
  if (!value.is_writable()) throw nb::buffer_error("DLPack before version 1 cannot mark a tensor read-only");
  return make_capsule(wrap_managed<DLManagedTensor>(to_dlpack(value)).release());
}

nb::object dlpack_device(const Value& value) {
  DLManagedTensorVersioned* tensor = to_dlpack(value);
  const DLDevice device = tensor->dl_tensor.device;
  tensor->deleter(tensor);
  return nb::make_tuple(static_cast<int>(device.device_type), device.device_id);
}

}  // namespace

void define_dlpack(nb::class_<Value>& value) {
  using namespace nb::literals;
  value.def_static("from_dlpack", from_capsule, "capsule"_a)
      .def("to_dlpack", to_capsule, "versioned"_a)
      .def("dlpack_device", dlpack_device);
}

}  // namespace ortkit::python
