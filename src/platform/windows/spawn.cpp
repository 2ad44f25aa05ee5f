#include "platform/windows/spawn.hpp"

#include <vector>

#include "platform/filesystem.hpp"

namespace ortkit::platform {
namespace {

// Windows wants the names in this order, and takes them in any case.
struct NameOrder {
  bool operator()(const std::wstring& a, const std::wstring& b) const {
    return ::CompareStringOrdinal(a.c_str(), -1, b.c_str(), -1, TRUE) == CSTR_LESS_THAN;
  }
};

std::wstring environment_block(const std::map<std::string, std::string>& changes) {
  std::map<std::wstring, std::wstring, NameOrder> variables;
  for (const auto& [name, value] : changes) variables[wide(name)] = wide(value);
  wchar_t* own = ::GetEnvironmentStringsW();
  for (const wchar_t* next = own; next != nullptr && *next != L'\0';) {
    const std::wstring_view entry = next;
    const std::size_t sign = entry.find(L'=', 1);  // "=C:" holds a drive's working directory
    if (sign != std::wstring_view::npos) variables.emplace(entry.substr(0, sign), entry.substr(sign + 1));
    next += entry.size() + 1;
  }
  ::FreeEnvironmentStringsW(own);
  std::wstring block;
  for (const auto& [name, value] : variables) block.append(name).append(1, L'=').append(value) += L'\0';
  return block + L'\0';
}

Handle inheritable_copy(HANDLE original) {
  HANDLE copy = nullptr;
  HANDLE self = ::GetCurrentProcess();
  if (original != nullptr && original != INVALID_HANDLE_VALUE)
    ::DuplicateHandle(self, original, self, &copy, 0, TRUE, DUPLICATE_SAME_ACCESS);
  return Handle(copy);
}

}  // namespace

Pipe::Pipe() {
  HANDLE ends[2] = {nullptr, nullptr};
  if (!::CreatePipe(&ends[0], &ends[1], nullptr, 1 << 20)) return;
  reader = Handle(ends[0]);
  writer = Handle(ends[1]);
}

Handle spawn(const Spawn& request) {
  const std::array streams{inheritable_copy(request.streams[0]), inheritable_copy(request.streams[1]),
                           inheritable_copy(request.streams[2])};
  std::vector<HANDLE> inherited;
  for (const Handle& stream : streams) {
    if (stream) inherited.push_back(stream.get());
  }

  SIZE_T size = 0;
  ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<std::byte> attributes(size);
  STARTUPINFOEXW startup{};
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = streams[0].get();
  startup.StartupInfo.hStdOutput = streams[1].get();
  startup.StartupInfo.hStdError = streams[2].get();
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  if (!::InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size)) return Handle();
  ::UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited.data(),
                              inherited.size() * sizeof(HANDLE), nullptr, nullptr);

  std::wstring line = wide(request.command_line);
  std::wstring environment = environment_block(request.environment);
  PROCESS_INFORMATION started{};
  ::CreateProcessW(
      system_path(request.program).c_str(), line.data(), nullptr, nullptr, !inherited.empty(),
      request.flags | CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
      environment.data(), nullptr, &startup.StartupInfo, &started);
  const DWORD error = ::GetLastError();
  ::DeleteProcThreadAttributeList(startup.lpAttributeList);
  Handle process(started.hProcess);
  const Handle thread(started.hThread);
  if (process && request.job != nullptr) ::AssignProcessToJobObject(request.job, process.get());
  if (process) ::ResumeThread(thread.get());
  ::SetLastError(error);
  return process;
}

}  // namespace ortkit::platform
