#include "formats/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/invalid.hpp"
#include "tensor/dtype.hpp"
#include "tensor/element.hpp"
#include "tensor/shape.hpp"

namespace ortkit::formats {
namespace {

using Json = nlohmann::json;

std::optional<double> json_real(const Json& json) {
  if (json.is_number()) return json.get<double>();
  if (json == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (json == "Infinity") return std::numeric_limits<double>::infinity();
  if (json == "-Infinity") return -std::numeric_limits<double>::infinity();
  return std::nullopt;
}

std::optional<tensor::Number> json_number(const Json& json, DType dtype) {
  if (json.is_boolean()) return std::int64_t{json.get<bool>() ? 1 : 0};
  if (tensor::is_complex(dtype)) {
    if (!json.is_array() || json.size() != 2) return std::nullopt;
    const std::optional<double> real = json_real(json[0]);
    const std::optional<double> imaginary = json_real(json[1]);
    if (!real || !imaginary) return std::nullopt;
    return std::complex(*real, *imaginary);
  }
  if (tensor::is_floating(dtype)) return json_real(json);
  if (json.is_number_unsigned()) return json.get<std::uint64_t>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  // From 2^53 up, the parser may have rounded it.
  if (json.is_number() && std::abs(json.get<double>()) < 0x1p53) return json.get<double>();
  return std::nullopt;
}

std::string describe_json(const Json& json) {
  if (json.is_array()) return fmt::format("an array of {}", json.size());
  return json.is_object() ? "an object" : json.dump(-1, ' ', true).substr(0, 40);
}

class JsonReader {
 public:
  explicit JsonReader(const ValueSpec& input) : input_(input) {}

  Value value(const Json& json, const ValueSpec& spec) const {
    if (json.is_null() && spec.optional) return {};
    if (spec.kind == Kind::tensor) return dense(json, spec);
    if (spec.inner.empty()) mismatch("JSON cannot stand for that");
    return spec.kind == Kind::map ? map(json, spec) : sequence(json, spec.inner.front());
  }

 private:
  [[noreturn]] void mismatch(const std::string& problem) const {
    throw Error(
        {.code = Code::input_mismatch,
         .subject = input_.name,
         .summary = fmt::format("input '{}' must be {}, but {}", input_.name, to_string(input_), problem)});
  }

  [[noreturn]] void unexpected(const Json& json, std::string_view wanted) const {
    mismatch(fmt::format("the JSON has {} in place of {}", describe_json(json), wanted));
  }

  Value sequence(const Json& json, const ValueSpec& item) const {
    if (!json.is_array()) unexpected(json, "an array");
    std::vector<Value> items;
    for (const Json& element : json) items.push_back(value(element, item));
    return Value::sequence(std::move(items));
  }

  Value map(const Json& json, const ValueSpec& spec) const {
    if (!json.is_object()) unexpected(json, "an object");
    std::vector<std::string> names;
    std::vector<std::int64_t> numbers;
    std::vector<const Json*> leaves;
    for (auto entry = json.begin(); entry != json.end(); ++entry) {
      names.push_back(entry.key());
      leaves.push_back(&entry.value());
      if (spec.dtype == DType::string) continue;
      const auto number = text::parse<std::int64_t>(entry.key());
      if (!number) unexpected(entry.key(), "a key that is a whole number");
      numbers.push_back(*number);
    }
    const Shape shape{static_cast<std::int64_t>(leaves.size())};
    return Value::map(spec.dtype == DType::string ? Value::from_strings(std::move(names), shape)
                                                  : Value::copy(numbers, shape),
                      elements(leaves, spec.inner.front().dtype, shape));
  }

  Value dense(const Json& json, const ValueSpec& spec) const {
    Shape shape;
    for (const Json* level = &json; level->is_array(); level = &level->front()) {
      shape.push_back(static_cast<std::int64_t>(level->size()));
      if (level->empty()) break;
    }
    const bool empty = !shape.empty() && shape.back() == 0;
    if (tensor::is_complex(spec.dtype) && !shape.empty() && !empty) shape.pop_back();
    limit::check(limit::rank, shape.size(), "its array has");
    std::vector<const Json*> leaves;
    collect(json, shape, leaves);
    // An empty array says nothing about the dimensions inside it.
    while (empty && spec.dims && shape.size() < spec.dims->size()) {
      shape.push_back(std::max<std::int64_t>((*spec.dims)[shape.size()].size, 0));
    }
    return elements(leaves, spec.dtype, shape);
  }

  void collect(const Json& json, std::span<const std::int64_t> shape,
               std::vector<const Json*>& leaves) const {
    if (shape.empty()) return leaves.push_back(&json);
    if (!json.is_array() || static_cast<std::int64_t>(json.size()) != shape.front()) {
      unexpected(json, fmt::format("an array of {} like its neighbours", shape.front()));
    }
    for (const Json& element : json) collect(element, shape.subspan(1), leaves);
  }

  Value elements(const std::vector<const Json*>& leaves, DType dtype, const Shape& shape) const {
    const auto misfit = [&](std::size_t i) {
      unexpected(*leaves[i], fmt::format("the {} at {}", to_string(dtype),
                                         tensor::format_shape(tensor::unravel(shape, i))));
    };
    if (dtype == DType::string) {
      std::vector<std::string> strings;
      for (const Json* leaf : leaves) {
        if (!leaf->is_string()) misfit(strings.size());
        strings.push_back(leaf->get<std::string>());
      }
      return Value::from_strings(std::move(strings), shape);
    }
    Value result = Value::zeros(dtype, shape);
    const std::span<std::byte> bytes = result.mutable_bytes();
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      const std::optional<tensor::Number> number = json_number(*leaves[i], dtype);
      if (!number || !tensor::store_number(dtype, bytes, i, *number)) misfit(i);
    }
    return result;
  }

  const ValueSpec& input_;
};

std::string json_string(const std::string& string) {
  return Json(string).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string real_text(double real, bool wide) {
  if (std::isnan(real)) return R"("NaN")";
  if (std::isinf(real)) return real > 0 ? R"("Infinity")" : R"("-Infinity")";
  const std::string digits = wide ? fmt::format("{}", real) : fmt::format("{}", static_cast<float>(real));
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string element_text(const Value& tensor, std::size_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::string) return json_string(tensor.strings()[index]);
  const tensor::Number number = tensor::load_number(dtype, tensor.bytes(), index);
  if (const auto* real = std::get_if<double>(&number)) return real_text(*real, dtype == DType::float64);
  if (const auto* pair = std::get_if<std::complex<double>>(&number)) {
    const bool wide = dtype == DType::complex128;
    return fmt::format("[{}, {}]", real_text(pair->real(), wide), real_text(pair->imag(), wide));
  }
  return tensor::format_element(tensor, index);
}

// A tensor without elements costs nothing to hold, but may take any number of "[]" to spell.
void check_brackets(const Shape& shape) {
  limit::check(limit::rank, shape.size(), "the tensor has");
  const auto zero = std::ranges::find(shape, 0);
  if (zero == shape.end()) return;
  limit::check(limit::text_bytes, 4 * tensor::element_count({shape.begin(), zero}),
               fmt::format("as JSON, the empty tensor {} takes", tensor::format_shape(shape)));
}

void append_nested(std::string& out, const Value& tensor, std::span<const std::int64_t> shape,
                   std::size_t& next) {
  if (shape.empty()) {
    out += element_text(tensor, next++);
    return;
  }
  out += '[';
  for (std::int64_t i = 0; i < shape.front(); ++i) {
    if (i > 0) out += ", ";
    append_nested(out, tensor, shape.subspan(1), next);
  }
  out += ']';
}

}  // namespace

bool is_json(std::string_view text) { return Json::accept(text); }

Value read_json(std::string_view text, const ValueSpec& spec) {
  limit::check_json(text, "the JSON");
  Json json;
  try {
    json = Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error at..."
    invalid(fmt::format("it is not valid JSON: {}", message.substr(message.find(' ') + 1, 200)));
  }
  return JsonReader(spec).value(json, spec);
}

std::string write_json(const Value& value) {
  std::vector<std::string> parts;
  switch (value.kind()) {
    case Kind::tensor: {
      check_brackets(value.shape());
      std::string out;
      std::size_t next = 0;
      append_nested(out, value, value.shape(), next);
      return out;
    }
    case Kind::sequence:
      for (const Value& item : value.items()) parts.push_back(write_json(item));
      return fmt::format("[{}]", text::join(parts));
    case Kind::map:
      for (std::size_t i = 0; i < value.keys().size(); ++i) {
        const std::string key = element_text(value.keys(), i);
        parts.push_back(fmt::format("{}: {}", key.starts_with('"') ? key : json_string(key),
                                    element_text(value.values(), i)));
      }
      return fmt::format("{{{}}}", text::join(parts));
    case Kind::none:
      break;
  }
  return "null";
}

}  // namespace ortkit::formats
