#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ortkit/backend.hpp"

namespace ortkit::backends {

/// One typed option, tied to its member of an options struct, as text.
struct Field {
  std::string name;
  std::string takes;  ///< Such as "true or false".
  std::function<std::string()> get;
  std::function<bool(std::string_view)> set;  ///< False if the text is not what it takes.
};

Field flag_field(std::string name, bool& member);
Field number_field(std::string name, int& member, int least, int most = std::numeric_limits<int>::max());
/// Takes a suffix too, as in "512MiB" or "4G". All of them are powers of 1024.
Field bytes_field(std::string name, std::size_t& member, std::size_t least);
Field text_field(std::string name, std::string& member);
Field path_field(std::string name, std::filesystem::path& member);
Field choice_field(std::string name, std::vector<std::string> choices, std::function<int()> get,
                   std::function<void(int)> set);

/// `choices` names the enumerators in order.
template <class Enum>
Field choice_field(std::string name, Enum& member, std::vector<std::string> choices) {
  return choice_field(
      std::move(name), std::move(choices), [&member] { return static_cast<int>(member); },
      [&member](int index) { member = static_cast<Enum>(index); });
}

/// All the options of one backend, or of the session. Every failure throws `option-invalid`.
struct Fields {
  std::string owner;  ///< As in "cuda.device".
  std::vector<Field> typed;
  RawOptions* raw = nullptr;

  void set(std::string_view key, std::string_view value) const;
  /// Checks the values that the members hold now.
  void validate() const;
  RawOptions to_text() const;
};

}  // namespace ortkit::backends
