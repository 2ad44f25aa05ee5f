#include "tools/values/decode.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/csv.hpp"
#include "formats/invalid.hpp"
#include "formats/json.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "formats/unicode.hpp"
#include "formats/wav.hpp"
#include "graph/value_proto.hpp"
#include "tensor/dtype.hpp"
#include "tools/values/arrange.hpp"
#include "tools/values/picture.hpp"

namespace ortkit::tools {
namespace {

enum class Format { unknown, npy, npz, picture, wav, raw, json, table, protobuf };

std::string extension_of(const std::filesystem::path& file) {
  return text::lower(text::utf8(file.extension()));
}

bool is_text(std::string_view content) {
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n';
  };
  return content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff") ||
         std::ranges::none_of(content.substr(0, 4096), is_control);
}

// The content decides wherever it can. Raw bytes can be anything, so only their extension tells.
Format recognise(const std::filesystem::path& file, std::span<const std::byte> bytes) {
  const std::string extension = extension_of(file);
  if (extension == ".raw") return Format::raw;
  if (formats::is_npy(bytes)) return Format::npy;
  if (formats::is_zip(bytes)) return Format::npz;
  if (formats::is_wav(bytes)) return Format::wav;
  if (is_picture_file(bytes)) return Format::picture;
  if (extension == ".bin") return Format::raw;
  const std::string_view content = text::chars(bytes);
  // A writer of protobuf starts with field 1, the sizes or a name, or with field 2, the type.
  if (!is_text(content))
    return content.find_first_of("\x08\x0a\x10") == 0 ? Format::protobuf : Format::unknown;
  if (text::trim(content).empty()) return Format::unknown;
  if (extension == ".csv" || extension == ".tsv") return Format::table;
  const std::string decoded = formats::file_text(content);
  const bool bracketed = text::trim(decoded).find_first_of("[{") == 0;
  if (extension == ".txt") return bracketed && formats::is_json(decoded) ? Format::json : Format::table;
  return extension == ".json" || bracketed || formats::is_json(decoded) ? Format::json : Format::table;
}

[[noreturn]] void refuse_unknown(std::span<const std::byte> bytes) {
  if (text::trim(text::chars(bytes)).empty()) formats::invalid("it is empty");
  formats::invalid("it is not .npy, .npz, ONNX .pb, JSON, CSV, PNG, JPEG or WAV",
                   {"if it holds the input's raw bytes, end its name in .raw"});
}

Value from_npy(const Request& request) {
  // Small files are copied, because a process may map only so many.
  constexpr std::size_t worth_mapping = std::size_t{1} << 20;
  const std::span<const std::byte> bytes = request.content.bytes();
  return formats::read_npy(bytes, bytes.size() < worth_mapping ? nullptr : request.content.owner(),
                           request.spec.dtype);
}

Value from_npz(const Request& request) {
  const std::vector<std::string> names = formats::npz_names(request.content.bytes());
  std::string member = request.reading.member.empty() ? request.spec.name : request.reading.member;
  if (names.size() == 1 && request.reading.member.empty()) member = names.front();
  if (std::ranges::count(names, member) == 0) {
    throw Error({.code = Code::input_mismatch,
                 .summary = fmt::format("the .npz file has no array named '{}': it has {}", member,
                                        text::join(names)),
                 .fix = {"save each array under its input's name"}});
  }
  return formats::read_npz(request.content.bytes(), member, request.spec.dtype);
}

// Whether each row, such as "1,25", could be one number, where the model would take either.
bool may_be_decimal_commas(const formats::Table& table, const ValueSpec& spec) {
  const bool width_is_free = !spec.dims || (!spec.dims->empty() && spec.dims->back().size < 0);
  return tensor::is_floating(spec.dtype) && width_is_free && table.delimiter == ',' &&
         std::ranges::all_of(table.rows, [](const formats::Row& row) {
           return row.cells.size() == 2 && text::parse<std::int64_t>(row.cells[0]) &&
                  text::parse<std::uint64_t>(row.cells[1]);
         });
}

Value from_table(const Request& request) {
  const ValueSpec& spec = request.spec;
  const bool strings = spec.dtype == DType::string;
  if (spec.kind != Kind::tensor || (!strings && !tensor::is_numeric(spec.dtype))) {
    formats::invalid(fmt::format("it is not JSON, and a table cannot stand for {}", to_string(spec)));
  }
  const std::string content = formats::file_text(text::chars(request.content.bytes()));
  const auto note = [&](std::string_view line) {
    request.note(fmt::format("input '{}': {}", spec.name, line));
  };
  formats::Table table;
  if (strings && extension_of(request.file) == ".txt") {
    for (std::string& line : formats::split_lines(content))
      table.rows.push_back({table.rows.size() + 1, {std::move(line)}});
  } else {
    table = formats::parse_table(content, !strings);
    const bool headed = takes_a_column(spec) && formats::select_column(table, spec.name);
    if (!headed && !request.reading.member.empty())
      formats::invalid(fmt::format("it has no column headed '{}'", spec.name));
    if (table.skipped_rows > 0) note(fmt::format("skipped rows without any value: {}", table.skipped_rows));
    if (may_be_decimal_commas(table, spec))
      note(
          "took the commas as separating two columns; for decimal commas, start the file with a line "
          "'sep=;'");
    if (strings && !headed) note("took every row as data, as none names the input");
  }
  return arrange_table(formats::read_csv(std::move(table), spec.dtype, note), spec);
}

}  // namespace

Value decode(const Request& request) {
  const std::span<const std::byte> bytes = request.content.bytes();
  const Format format = recognise(request.file, bytes);
  if (request.reading.shape && format != Format::raw) {
    request.note(
        fmt::format("input '{}' has its file's shape: --shape sizes only generated inputs and raw bytes{}",
                    request.spec.name, format == Format::picture ? ", and --resize images" : ""));
  }
  switch (format) {
    case Format::npy:
      return from_npy(request);
    case Format::npz:
      return from_npz(request);
    case Format::picture:
      return read_picture(bytes, request.spec, request.reading.pixels, request.note);
    case Format::wav:
      return arrange_audio(formats::read_wav(bytes), request.spec, request.note);
    case Format::raw:
      return arrange_bytes(bytes, request.spec, request.reading.shape);
    case Format::json:
      return formats::read_json(formats::file_text(text::chars(bytes)), request.spec);
    case Format::table:
      return from_table(request);
    case Format::protobuf:
      return graph::parse_value(bytes, request.spec);
    case Format::unknown:
      break;
  }
  refuse_unknown(bytes);
}

std::map<std::string, std::string> find_members(const std::filesystem::path& file,
                                                std::span<const std::byte> bytes,
                                                std::span<const ValueSpec> inputs) {
  std::map<std::string, std::string> members;
  const Format format = recognise(file, bytes);
  if (format == Format::unknown) refuse_unknown(bytes);
  if (format == Format::npz) {
    const std::vector<std::string> names = formats::npz_names(bytes);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::string unnamed = fmt::format("arr_{}", i);  // as numpy.savez calls them
      if (names.size() > 1 && std::ranges::count(names, unnamed) > 0) members[inputs[i].name] = unnamed;
      if (std::ranges::count(names, inputs[i].name) > 0) members[inputs[i].name] = inputs[i].name;
    }
  } else if (format == Format::table && inputs.size() > 1 && extension_of(file) != ".txt") {
    const formats::Table table = formats::parse_table(formats::file_text(text::chars(bytes)), false);
    for (const ValueSpec& input : inputs) {
      if (formats::Table copy = table; takes_a_column(input) && formats::select_column(copy, input.name))
        members[input.name] = input.name;
    }
  }
  return members;
}

}  // namespace ortkit::tools
