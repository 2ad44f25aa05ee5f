#include "ortkit/dlpack.hpp"

#include <dlpack/dlpack.h>

#include "support/findings.hpp"
#include "support/tensors.hpp"
#include "tensor/dtype.hpp"

namespace ortkit::test {
namespace {

// Another library's tensor: a 2x3 matrix, one element into its block.
struct Foreign {
  float block[7] = {-1, 0, 1, 2, 3, 4, 5};
  std::int64_t shape[2] = {2, 3};
  std::int64_t strides[2] = {3, 1};
  int deleted = 0;
  DLManagedTensorVersioned managed{
      .version = {1, 0},
      .manager_ctx = this,
      .deleter = [](DLManagedTensorVersioned* self) { ++static_cast<Foreign*>(self->manager_ctx)->deleted; },
      .flags = 0,
      .dl_tensor = {block, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, strides, sizeof(float)}};
};

TEST(DlPack, AnImportIsDeletedOnceWithItsLastCopy) {
  Foreign foreign;
  Value copy;
  {
    const Value value = from_dlpack(&foreign.managed);
    EXPECT_EQ(value.address(), &foreign.block[1]);
    copy = value;
  }
  EXPECT_EQ(foreign.deleted, 0);
  EXPECT_EQ(elements(copy), elements(ramp({2, 3})));
  copy = {};
  EXPECT_EQ(foreign.deleted, 1);
}

TEST(DlPack, ARefusedImportStaysTheCallers) {
  Foreign foreign;
  foreign.strides[0] = 1;
  foreign.strides[1] = 2;
  EXPECT_FINDING(from_dlpack(&foreign.managed), Code::input_mismatch, "[3, 1]", "[1, 2]");
  foreign.managed.dl_tensor.dtype.lanes = 4;
  EXPECT_FINDING(from_dlpack(&foreign.managed), Code::input_mismatch, "4 lanes");
  foreign.managed.dl_tensor.device.device_type = kDLMetal;
  EXPECT_FINDING(from_dlpack(&foreign.managed), Code::input_mismatch, "device type 8");
  EXPECT_EQ(foreign.deleted, 0);
}

TEST(DlPack, AnExportKeepsTheElementsAlive) {
  auto storage = std::make_shared<std::vector<float>>(6, 2.0F);
  const std::weak_ptr<void> alive = storage;
  DLManagedTensorVersioned* exported = to_dlpack(Value::view_device(
      DType::float32, {2, 3}, static_cast<const void*>(storage->data()), {Device::Kind::cuda, 1}, storage));
  storage.reset();
  EXPECT_FALSE(alive.expired());
  EXPECT_EQ(exported->dl_tensor.device.device_type, kDLCUDA);
  EXPECT_EQ(exported->dl_tensor.device.device_id, 1);
  EXPECT_EQ(exported->dl_tensor.strides[0], 3);
  EXPECT_EQ(exported->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  exported->deleter(exported);
  EXPECT_TRUE(alive.expired());
}

TEST(DlPack, EveryNumericTypeRoundTrips) {
  for (auto dtype = DType::float32; dtype <= DType::int2;
       dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
    if (!tensor::is_numeric(dtype)) continue;
    const Value value = Value::zeros(dtype, {3, 1});
    const Value back = from_dlpack(to_dlpack(value));
    EXPECT_EQ(to_string(back), to_string(value));
    EXPECT_EQ(back.address(), value.address());
  }
}

}  // namespace
}  // namespace ortkit::test
