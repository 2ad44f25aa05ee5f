#pragma once

#include <array>
#include <map>
#include <string>

#include "platform/windows/win32.hpp"

namespace ortkit::platform {

struct Pipe {
  Pipe();

  Handle reader;
  Handle writer;
};

struct Spawn {
  std::filesystem::path program{};
  std::string command_line{};
  std::map<std::string, std::string> environment{};  ///< On top of this process's.
  std::array<HANDLE, 3> streams{};                   ///< Input, output and errors. Any may be null.
  DWORD flags = 0;
  HANDLE job = nullptr;  ///< The process is in it before its first instruction.
};

/// Starts a process that inherits its three streams and no other handle. Empty on failure, with the reason as
/// the last error.
Handle spawn(const Spawn& request);

}  // namespace ortkit::platform
