#include "tensor/generate.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "ortkit/error.hpp"
#include "tensor/by_name.hpp"
#include "tensor/dtype.hpp"
#include "tensor/element.hpp"
#include "tensor/shape.hpp"

namespace ortkit::tensor {
namespace {

// SplitMix64. The standard library's distributions differ between platforms.
class Noise {
 public:
  Noise(std::uint64_t seed, std::string_view name) : state_(seed) {
    for (const char letter : name) state_ = next() ^ static_cast<unsigned char>(letter);
  }

  float uniform() { return static_cast<float>(next() >> 40) * 0x1p-23F - 1; }

 private:
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  std::uint64_t state_;
};

Value random_tensor(DType dtype, const Shape& shape, Noise& noise) {
  Value tensor = Value::zeros(dtype, shape);
  if (dtype == DType::float32) {
    for (float& element : tensor.mutable_data<float>()) element = noise.uniform();
  } else if (is_floating(dtype) || is_complex(dtype)) {
    const std::span<std::byte> bytes = tensor.mutable_bytes();
    for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
      const double real = noise.uniform();
      if (!store_number(dtype, bytes, i, real))
        store_number(dtype, bytes, i, std::abs(real));  // it has no sign
    }
  }
  return tensor;
}

// The spec that an input's shape applies to: its own, or that of its sequence's items.
const ValueSpec& shaped_part(const ValueSpec& spec) {
  const ValueSpec* part = &spec;
  while (part->kind == Kind::sequence && !part->inner.empty()) part = &part->inner.front();
  return *part;
}

// Convolutional networks shrink an image many times, so a side of 1 would not run.
std::int64_t usual_size(const std::vector<Dim>& dims, std::size_t axis) {
  const auto is_channels = [](const Dim& dim) { return dim.size == 1 || dim.size == 3 || dim.size == 4; };
  if (dims.size() != 4 || axis == 0) return 1;
  const bool is_side = is_channels(dims[1]) ? axis >= 2 : is_channels(dims[3]);
  return is_side ? 224 : 1;
}

class Generator {
 public:
  Generator(std::span<const ValueSpec> inputs, const Recipe& recipe) : recipe_(recipe), given_(recipe.given) {
    std::map<std::string_view, const ValueSpec*> by_name;
    for (const ValueSpec& input : inputs) {
      by_name.emplace(input.name, &input);
      const Value* given = given_.find(input.name);
      if (given != nullptr && given->kind() == Kind::tensor) learn(input, given->shape());
    }
    for (const auto& [name, shape] : recipe.shapes) {
      const ValueSpec* input = by_name[name];
      if (input == nullptr) {
        refuse(name, fmt::format("the model has no input named '{}'", name),
               text::suggest(name, names_of(inputs)));
      }
      if (given_.find(name) != nullptr) continue;
      if (!fits(shaped_part(*input), shape)) {
        refuse(name, fmt::format("input '{}' must be {}, but the shape given for it is {}", name,
                                 to_string(*input), format_shape(shape)));
      }
      learn(shaped_part(*input), shape);
    }
  }

  void add(const ValueSpec& input) {
    const Value* given = given_.find(input.name);
    Noise noise(recipe_.seed, input.name);
    result_.values.add(input.name, given != nullptr ? *given : make(input, input, noise));
  }

  void add_shape(const ValueSpec& input) {
    const Value* given = given_.find(input.name);
    if ((given != nullptr ? given->kind() : input.kind) != Kind::tensor) return;
    result_.shapes[input.name] = given != nullptr ? given->shape() : shape_for(input, input);
  }

  const Generated& result() const { return result_; }

 private:
  [[noreturn]] static void refuse(std::string input, std::string summary, std::vector<std::string> fix = {}) {
    throw Error({.code = Code::input_mismatch,
                 .subject = std::move(input),
                 .summary = std::move(summary),
                 .fix = std::move(fix)});
  }

  void learn(const ValueSpec& spec, const Shape& shape) {
    if (!spec.dims || spec.dims->size() != shape.size()) return;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Dim& dim = (*spec.dims)[axis];
      // Some exporters name every free dimension "?".
      if (dim.size < 0 && !dim.name.empty() && dim.name != "?") sizes_.emplace(dim.name, shape[axis]);
    }
  }

  Shape shape_for(const ValueSpec& input, const ValueSpec& spec) {
    if (const auto found = recipe_.shapes.find(input.name); found != recipe_.shapes.end())
      return found->second;
    const std::vector<Dim> dims = spec.dims.value_or(std::vector<Dim>(1));
    Shape shape;
    bool assumed = false;
    for (const Dim& dim : dims) {
      const auto known = sizes_.find(dim.name);
      assumed |= dim.size < 0 && known == sizes_.end();
      shape.push_back(dim.size >= 0           ? dim.size
                      : known != sizes_.end() ? known->second
                                              : usual_size(dims, shape.size()));
    }
    if (!assumed) return shape;
    if (recipe_.unsized == Unsized::refuse) {
      refuse(input.name,
             fmt::format("input '{}' is {}, and nothing gives its {}", input.name, to_string(input),
                         spec.dims ? "free dimensions a size" : "shape"),
             {fmt::format("give its shape, such as --shape {}",
                          text::shell_word(input.name + "=" + format_dims(shape)))});
    }
    learn(spec, shape);
    result_.assumed[input.name] = shape;
    return shape;
  }

  Value make(const ValueSpec& input, const ValueSpec& spec, Noise& noise) {
    if (spec.kind == Kind::tensor && (is_numeric(spec.dtype) || spec.dtype == DType::string)) {
      return random_tensor(spec.dtype, shape_for(input, spec), noise);
    }
    if (spec.kind == Kind::sequence && !spec.inner.empty()) {
      return Value::sequence({make(input, spec.inner.front(), noise)});
    }
    if (spec.kind == Kind::map && !spec.inner.empty()) {
      return Value::map(Value::zeros(spec.dtype, {1}), random_tensor(spec.inner.front().dtype, {1}, noise));
    }
    refuse(input.name,
           fmt::format("input '{}' is {}, which cannot be generated", input.name, to_string(input)));
  }

  const Recipe& recipe_;
  ByName given_;
  std::map<std::string, std::int64_t> sizes_;  // of named dimensions
  Generated result_;
};

}  // namespace

Generated generate(std::span<const ValueSpec> inputs, const Recipe& recipe) {
  Generator generator(inputs, recipe);
  for (const ValueSpec& input : inputs) generator.add(input);
  return generator.result();
}

Generated generate_shapes(std::span<const ValueSpec> inputs, const Recipe& recipe) {
  Generator generator(inputs, recipe);
  for (const ValueSpec& input : inputs) generator.add_shape(input);
  return generator.result();
}

}  // namespace ortkit::tensor
