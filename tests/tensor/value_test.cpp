#include "ortkit/value.hpp"

#include <array>
#include <utility>

#include "limits/scoped_limit.hpp"
#include "support/findings.hpp"
#include "support/tensors.hpp"
#include "tensor/shape.hpp"

namespace ortkit::test {
namespace {

TEST(ValueHandle, AViewSharesTheCallersElementsAndACopyDoesNot) {
  std::vector<float> numbers{1, 2};
  const Value view = Value::view(numbers, {2});
  const Value copy = Value::copy(numbers, {2});
  const Value nested = Value::sequence({view}).clone();
  view.mutable_data<float>()[0] = 7;
  EXPECT_EQ(numbers[0], 7);
  EXPECT_EQ(elements(copy)[0], 1);
  EXPECT_EQ(elements(nested.items()[0])[0], 1);
}

TEST(ValueHandle, AViewOfBytesIsWritableUnlessTheyAreConst) {
  std::vector<std::byte> bytes(2);
  std::array<std::byte, 2> array{};
  EXPECT_TRUE(Value::view_bytes(DType::int4, {4}, bytes).is_writable());
  EXPECT_TRUE(Value::view_bytes(DType::int4, {4}, std::span(array)).is_writable());
  EXPECT_FALSE(Value::view_bytes(DType::int4, {4}, std::as_const(bytes)).is_writable());
}

TEST(ValueHandle, NewTensorsAreZeroedAndAligned) {
  const Value value = Value::zeros(DType::int16, {3, 5});
  EXPECT_THAT(elements<std::int16_t>(value), testing::AllOf(testing::SizeIs(15), testing::Each(0)));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(value.bytes().data()) % 64, 0U);
  EXPECT_EQ(Value::zeros(DType::float32, {}).size(), 1U);
  EXPECT_EQ(Value::zeros(DType::uint4, {3}).bytes().size(), 2U);
}

TEST(ValueHandle, RefusesWhatItDoesNotHold) {
  const std::array<float, 3> fixed{};
  EXPECT_FINDING(Value::view(fixed, {3}).mutable_data<float>(), Code::input_mismatch, "const");
  EXPECT_FINDING(Value::view(fixed, {2, 2}), Code::input_mismatch, "[2, 2]", "12 bytes");
  EXPECT_FINDING(ramp({1}).data<std::int32_t>(), Code::input_mismatch, "int32", "float32");
  EXPECT_FINDING(ramp({1}).items(), Code::input_mismatch, "sequence");
  EXPECT_FINDING(Value().shape(), Code::input_mismatch, "none");
  EXPECT_FINDING(Value::from_strings({"a"}, {2}), Code::input_mismatch);
  EXPECT_FINDING(Value::map(ramp({1}), ramp({1})), Code::input_mismatch, "keys");
}

// ONNX Runtime would take the bytes for std::string objects.
TEST(ValueHandle, RefusesStringsOverRawBytes) {
  const std::array<std::byte, sizeof(std::string)> bytes{};
  EXPECT_FINDING(Value::view_bytes(DType::string, {1}, std::span<const std::byte>(bytes)),
                 Code::input_mismatch);
}

TEST(ValueHandle, RefusesSizesThatCannotExist) {
  constexpr std::int64_t huge = std::int64_t{1} << 32;
  EXPECT_FINDING(Value::zeros(DType::uint8, {2, -1}), Code::input_mismatch);
  EXPECT_FINDING(Value::zeros(DType::uint8, {huge, huge}), Code::limit_exceeded);
  EXPECT_FINDING(Value::zeros(DType::uint8, {huge, 1 << 20}), Code::limit_exceeded, "tensor_bytes");
  EXPECT_FINDING(Value::zeros(DType::string, {1 << 30}), Code::limit_exceeded, "tensor_bytes");
  const test::ScopedLimit lifted("tensor_bytes", 1ULL << 62);
  EXPECT_FINDING(Value::zeros(DType::uint8, {huge, 1 << 20}), Code::out_of_memory);
  EXPECT_EQ(tensor::element_count(Shape{huge, huge, 0}), 0U);
}

}  // namespace
}  // namespace ortkit::test
