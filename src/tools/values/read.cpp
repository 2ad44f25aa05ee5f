#include "tools/values/read.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <system_error>
#include <utility>

#include "base/text.hpp"
#include "formats/invalid.hpp"
#include "formats/json.hpp"
#include "formats/npy.hpp"
#include "graph/value_proto.hpp"
#include "platform/file.hpp"
#include "tensor/dtype.hpp"
#include "tensor/element.hpp"

namespace ortkit::tools {
namespace {

using Content = platform::FileBytes;

struct InputFormat {
  bool (*recognises)(std::span<const std::byte> bytes);
  Value (*read)(const Content& content, const ValueSpec& spec);
};

Value from_npy(const Content& content, const ValueSpec& spec) {
  // Small files are copied, because a process may map only so many.
  constexpr std::size_t worth_mapping = std::size_t{1} << 20;
  return formats::read_npy(content.bytes(),
                           content.bytes().size() < worth_mapping ? nullptr : content.owner(), spec.dtype);
}

bool is_json(std::span<const std::byte> bytes) {
  const std::string_view start = text::trim(text::chars(bytes).substr(0, 4096));
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n';
  };
  // 0xef starts a byte order mark.
  return start.find_first_of("[{\"-0123456789tfn\xef") == 0 && std::ranges::none_of(start, is_control);
}

Value from_json(const Content& content, const ValueSpec& spec) {
  return formats::read_json(text::chars(content.bytes()), spec);
}

// The format has no signature, but a writer starts with field 1, the sizes or a name, or field 2, the type.
bool is_protobuf(std::span<const std::byte> bytes) {
  return text::chars(bytes).find_first_of("\x08\x0a\x10") == 0;
}

Value from_protobuf(const Content& content, const ValueSpec& spec) {
  return graph::parse_value(content.bytes(), spec);
}

// Tried in order, so those with a signature come first.
constexpr InputFormat input_formats[] = {
    {formats::is_npy, from_npy},
    {is_json, from_json},
    {is_protobuf, from_protobuf},
};

Value decode(const Content& content, const ValueSpec& spec) {
  for (const InputFormat& format : input_formats) {
    if (format.recognises(content.bytes())) return format.read(content, spec);
  }
  formats::invalid(content.bytes().empty() ? "it is empty" : "it is not a .npy, ONNX .pb or JSON file",
                   {"save the value with numpy.save, or write it as JSON"});
}

// Runs `read`, and adds the file's name to what it throws.
template <class Read>
Value naming(const std::filesystem::path& file, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    Finding finding = error.findings().front();
    if (finding.code == Code::input_mismatch) {
      finding.evidence.push_back(fmt::format("read from '{}'", text::utf8(file)));
    } else if (finding.code != Code::out_of_memory) {
      finding.code = Code::file_invalid;
      finding.subject = text::utf8(file);
      finding.summary = fmt::format("cannot read '{}': {}", finding.subject, finding.summary);
    }
    throw Error(std::move(finding));
  }
}

// `from` is set to the type that was converted, if one was.
Value conform(const Value& value, const ValueSpec& spec, const std::string& input, DType& from) {
  if (value.kind() != spec.kind) return value;  // the session says what is wrong with it
  if (value.kind() == Kind::tensor) {
    if (value.dtype() == spec.dtype || !tensor::is_numeric(value.dtype()) || !tensor::is_numeric(spec.dtype))
      return value;
    from = value.dtype();
    return tensor::convert(value, spec.dtype, input);
  }
  if (spec.inner.empty()) return value;
  if (value.kind() == Kind::map)
    return Value::map(value.keys(), conform(value.values(), spec.inner.front(), input, from));
  std::vector<Value> items;
  for (const Value& item : value.items()) items.push_back(conform(item, spec.inner.front(), input, from));
  return Value::sequence(std::move(items));
}

// Each run of digits is padded to one width.
std::string natural_key(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  std::string key;
  while (!name.empty()) {
    const bool number = digits.find(name.front()) != std::string_view::npos;
    const std::string_view run =
        name.substr(0, number ? name.find_first_not_of(digits) : name.find_first_of(digits));
    key += number ? fmt::format("{:0>20}", run) : std::string(run);
    name.remove_prefix(run.size());
  }
  return key;
}

}  // namespace

Value read_value(const std::filesystem::path& file, const ValueSpec& spec, const Notes& note) {
  const Content content(file);
  Value value = naming(file, [&] { return decode(content, spec); });
  // NumPy has no bfloat16, so ONNX's own test data, among others, stores its bits as uint16.
  if (spec.dtype == DType::bfloat16 && value.kind() == Kind::tensor && value.dtype() == DType::uint16) {
    if (note) note(fmt::format("'{}': took uint16 as the bits of bfloat16", spec.name));
    return Value::view_bytes(DType::bfloat16, value.shape(), value.bytes()).clone();
  }
  return value;
}

Value read_input(const std::filesystem::path& file, const ValueSpec& input, const Notes& note) {
  const Value stored = read_value(file, input, note);
  DType from = DType::undefined;
  Value value = naming(file, [&] { return conform(stored, input, input.name, from); });
  if (from != DType::undefined && note) {
    note(fmt::format("input '{}': converted {} to {}", input.name, to_string(from), to_string(input)));
  }
  return value;
}

std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder) {
  std::map<std::pair<std::string, std::string>, std::filesystem::path> sorted;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    const std::string name = text::utf8(entry->path().filename());
    if (!name.starts_with('.')) sorted[{natural_key(name), name}] = entry->path();
  }
  if (error) {
    throw Error(
        {.code = Code::file_invalid,
         .subject = text::utf8(folder),
         .summary = fmt::format("cannot read the folder '{}': {}", text::utf8(folder), error.message())});
  }
  std::vector<std::filesystem::path> paths;
  paths.reserve(sorted.size());
  for (const auto& entry : sorted) paths.push_back(entry.second);
  return paths;
}

}  // namespace ortkit::tools
