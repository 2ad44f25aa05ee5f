#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "module.hpp"
#include "ortkit/error.hpp"
#include "ortkit/info.hpp"
#include "ortkit/profile.hpp"
#include "process.hpp"

// The library's structs as the package's dataclasses.
namespace ortkit::python {

/// Text from a model or a log need not be UTF-8. Its stray bytes become surrogates, as in `os.fsdecode`.
nb::object to_python(std::string_view text);
inline nb::object to_python(const std::string& text) { return to_python(std::string_view(text)); }
inline nb::object to_python(const char* text) { return to_python(std::string_view(text)); }
/// The way back. Throws `TypeError` for anything but a str.
std::string text_of(nb::handle text);

nb::object to_python(const std::filesystem::path& path);
nb::object to_python(const Finding& finding);
nb::object to_python(const Fallback& fallback);
nb::object to_python(const Error& error);
nb::object to_python(const Dim& dim);
nb::object to_python(const ValueSpec& spec);
nb::object to_python(const PlacedNode& node);
nb::object to_python(const MemoryUse& use);
nb::object to_python(const ShapeRange& range);
nb::object to_python(const ShapeProfile& profile);
inline nb::object to_python(const nb::object& object) { return object; }

template <class Number>
  requires std::is_arithmetic_v<Number>
nb::object to_python(Number number) {
  return nb::cast(number);
}

template <class Item>
nb::object to_python(const std::vector<Item>& items) {
  nb::list list;
  for (const Item& item : items) list.append(to_python(item));
  return nb::tuple(list);
}

template <class Item>
nb::object to_python(const std::map<std::string, Item>& items) {
  nb::dict dict;
  for (const auto& [key, item] : items) dict[to_python(key)] = to_python(item);
  return dict;
}

/// Calls the class `ortkit.NAME`.
template <class... Members>
nb::object record(const char* name, const Members&... members) {
  const Call call;
  return nb::module_::import_("ortkit").attr(name)(to_python(members)...);
}

}  // namespace ortkit::python
