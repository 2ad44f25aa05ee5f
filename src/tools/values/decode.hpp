#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "ortkit/value.hpp"
#include "platform/file.hpp"
#include "tools/values/reading.hpp"

/// Which format a file is in. Errors from here do not name the file.
namespace ortkit::tools {

/// One value to be read from one file.
struct Request {
  const std::filesystem::path& file;
  const platform::FileBytes& content;
  const ValueSpec& spec;
  const Reading& reading;
  const Notes& note;  ///< Not empty.
};

Value decode(const Request& request);

/// The inputs that a file holds by name, as arrays of a .npz file or columns of a table, each with its
/// `Reading::member`.
std::map<std::string, std::string> find_members(const std::filesystem::path& file,
                                                std::span<const std::byte> bytes,
                                                std::span<const ValueSpec> inputs);

}  // namespace ortkit::tools
