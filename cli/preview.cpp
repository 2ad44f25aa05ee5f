#include "cli/preview.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tensor/dtype.hpp"
#include "tensor/element.hpp"

namespace ortkit::cli {
namespace {

constexpr std::size_t most_shown = 12;  // elements of a tensor, or entries of a map
constexpr std::size_t most_items = 5;

std::string show_element(const Value& tensor, std::size_t index) {
  if (tensor::is_floating(tensor.dtype())) {
    return fmt::format("{:.6g}", tensor::element_as_double(tensor.dtype(), tensor.bytes(), index));
  }
  return text::printable(text::shortened(tensor::format_element(tensor, index), 60));
}

std::string show_nested(const Value& tensor, std::size_t axis, std::size_t& next) {
  if (axis == tensor.shape().size()) return show_element(tensor, next++);
  std::vector<std::string> parts(static_cast<std::size_t>(tensor.shape()[axis]));
  for (std::string& part : parts) part = show_nested(tensor, axis + 1, next);
  return fmt::format("[{}]", text::join(parts));
}

// The first few of `count` parts.
template <class Show>
std::string show_some(std::size_t count, std::size_t most, const Show& show) {
  std::vector<std::string> parts(std::min(count, most));
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = show(i);
  if (count > most) parts.emplace_back("...");
  return text::join(parts);
}

std::string show_line(const Value& value) {
  switch (value.kind()) {
    case Kind::tensor: {
      std::size_t next = 0;
      if (value.size() == 0) return "[]";
      if (value.size() <= most_shown) return show_nested(value, 0, next);
      return show_some(value.size(), most_shown / 2, [&](std::size_t i) { return show_element(value, i); });
    }
    case Kind::sequence:
      return fmt::format("[{}]", show_some(value.items().size(), most_items,
                                           [&](std::size_t i) { return show_line(value.items()[i]); }));
    case Kind::map:
      return fmt::format("{{{}}}", show_some(value.keys().size(), most_shown, [&](std::size_t i) {
                           return show_element(value.keys(), i) + ": " + show_element(value.values(), i);
                         }));
    case Kind::none:
      break;
  }
  return "none";
}

std::string show_range(const Value& tensor) {
  const DType dtype = tensor.dtype();
  const std::span<const std::byte> bytes = tensor.bytes();
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  double sum = 0;
  std::size_t nans = 0;
  for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
    const double element = tensor::element_as_double(dtype, bytes, i);
    if (std::isnan(element)) {
      ++nans;
      continue;
    }
    least = std::min(least, element);
    most = std::max(most, element);
    sum += element;
  }
  if (nans == tensor.size()) return "all NaN";
  return fmt::format("min {:.6g}, max {:.6g}, mean {:.6g}{}", least, most,
                     sum / static_cast<double>(tensor.size() - nans),
                     nans > 0 ? fmt::format(", {} NaN", nans) : "");
}

}  // namespace

std::vector<std::string> preview(const Value& value) {
  std::vector<std::string> lines;
  if (value.kind() == Kind::sequence) {
    const std::span<const Value> items = value.items();
    for (std::size_t i = 0; i < std::min(items.size(), most_items); ++i) {
      lines.push_back(fmt::format("{}: {}", i, show_line(items[i])));
    }
    if (items.size() > most_items) lines.push_back(fmt::format("and {} more", items.size() - most_items));
  } else if (value.kind() != Kind::none) {
    lines.push_back(show_line(value));
  }
  if (value.kind() == Kind::tensor && value.size() > most_shown && tensor::is_numeric(value.dtype()) &&
      !tensor::is_complex(value.dtype())) {
    lines.push_back(show_range(value));
  }
  return lines;
}

Json describe_value(const ValueSpec& spec, const Value& value) {
  if (value.kind() != Kind::tensor)
    return {{"name", spec.name}, {"dtype", to_string(spec)}, {"shape", nullptr}};
  return {{"name", spec.name}, {"dtype", to_string(value.dtype())}, {"shape", value.shape()}};
}

}  // namespace ortkit::cli
