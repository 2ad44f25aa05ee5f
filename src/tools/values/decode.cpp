#include "tools/values/decode.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "formats/invalid.hpp"
#include "formats/json.hpp"
#include "formats/npy.hpp"
#include "formats/unicode.hpp"
#include "formats/wav.hpp"
#include "graph/value_proto.hpp"
#include "tensor/dtype.hpp"
#include "tools/values/arrange.hpp"
#include "tools/values/picture.hpp"

namespace ortkit::tools {
namespace {

bool is_text(std::string_view content) {
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n';
  };
  return content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff") ||
         std::ranges::none_of(content.substr(0, 4096), is_control);
}

// Whether each row, such as "1,25", could be one number, where the model would take either.
bool may_be_decimal_commas(const formats::Table& table, const ValueSpec& spec) {
  const bool width_is_free = !spec.dims || (!spec.dims->empty() && spec.dims->back().size < 0);
  if (!tensor::is_floating(spec.dtype) || !width_is_free || table.delimiter() != ',') return false;
  const bool has_heading = table.rows() > 1 && table.width(0) == 1;
  for (std::size_t row = has_heading ? 1 : 0; row < table.rows(); ++row) {
    if (table.width(row) != 2 || !text::parse<std::int64_t>(table.cell(row, 0)) ||
        !text::parse<std::uint64_t>(table.cell(row, 1)))
      return false;
  }
  return true;
}

}  // namespace

Decoder::Decoder(const std::filesystem::path& file, const platform::FileBytes& content,
                 std::span<const ValueSpec> inputs)
    : extension_(text::lower(text::utf8(file.extension()))),
      content_(content),
      inputs_(inputs),
      format_(recognise()) {
  if (format_ == Format::npz) archive_.emplace(content.bytes());
}

// The content decides wherever it can. Raw bytes can be anything, so only their extension tells.
Decoder::Format Decoder::recognise() {
  const std::span<const std::byte> bytes = content_.bytes();
  if (extension_ == ".raw") return Format::raw;
  if (formats::is_npy(bytes)) return Format::npy;
  if (formats::is_zip(bytes)) return Format::npz;
  if (formats::is_wav(bytes)) return Format::wav;
  if (is_picture_file(bytes)) return Format::picture;
  if (extension_ == ".bin") return Format::raw;
  if (const std::string_view content = text::chars(bytes); !is_text(content)) {
    // A writer of protobuf starts with field 1, the sizes or a name, or with field 2, the type.
    if (content[0] == '\x08' || content[0] == '\x0a' || content[0] == '\x10') return Format::protobuf;
    formats::invalid(
        "it is not .npy, .npz, ONNX .pb, JSON, CSV, PNG, JPEG or WAV",
        {"if it is text, save it as UTF-8", "if it holds the input's raw bytes, end its name in .raw"});
  }
  text_ = formats::file_text(text::chars(bytes), converted_);
  const std::string_view trimmed = text::trim(text_);
  if (trimmed.empty()) formats::invalid("it is empty");
  if (extension_ == ".csv" || extension_ == ".tsv") return Format::table;
  const bool bracketed = trimmed.starts_with('[') || trimmed.starts_with('{');
  if (extension_ == ".txt") return bracketed && formats::is_json(text_) ? Format::json : Format::table;
  return extension_ == ".json" || bracketed || formats::is_json(text_) ? Format::json : Format::table;
}

Contents Decoder::contents() {
  Contents found;
  if (archive_) {
    found.arrays = archive_->names();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const std::string& name = inputs_[i].name;
      const std::string unnamed = fmt::format("arr_{}", i);  // as numpy.savez calls them
      if (found.arrays.size() > 1 && archive_->contains(unnamed)) found.members[name] = unnamed;
      if (archive_->contains(name)) found.members[name] = name;
    }
  } else if (format_ == Format::table && inputs_.size() > 1 && extension_ != ".txt") {
    parse_table(false);
    for (const auto& [name, column] : columns_) found.members[name] = name;
  }
  return found;
}

Value Decoder::value(const ValueSpec& spec, const Reading& reading, const Notes& note) {
  if (reading.shape && format_ != Format::raw) {
    note(fmt::format("input '{}' has its file's shape: --shape sizes only generated inputs and raw bytes{}",
                     spec.name, format_ == Format::picture ? ", and --resize images" : ""));
  }
  // Small files are copied, because a process may map only so many.
  constexpr std::size_t worth_mapping = std::size_t{1} << 20;
  const std::span<const std::byte> bytes = content_.bytes();
  switch (format_) {
    case Format::npy:
      return formats::read_npy(bytes, bytes.size() < worth_mapping ? nullptr : content_.owner(), spec.dtype);
    case Format::npz:
      return from_archive(spec, reading);
    case Format::picture:
      return read_picture(bytes, spec, reading.pixels, note);
    case Format::wav:
      return arrange_audio(formats::read_wav(bytes), spec, note);
    case Format::raw:
      return arrange_bytes(bytes, spec, reading.shape);
    case Format::json:
      return formats::read_json(text_, spec);
    case Format::table:
      return arrange_table(from_table(spec, reading, note), spec);
    case Format::protobuf:
      break;
  }
  return graph::parse_value(bytes, spec);
}

Value Decoder::from_archive(const ValueSpec& spec, const Reading& reading) const {
  const std::vector<std::string>& names = archive_->names();
  const std::string& member = !reading.member.empty() ? reading.member
                              : names.size() == 1     ? names[0]
                                                      : spec.name;
  if (archive_->contains(member)) return archive_->read(member, spec.dtype);
  throw Error(
      {.code = Code::input_mismatch,
       .summary = fmt::format("the .npz file has no array named '{}': it has {}", member, text::join(names)),
       .fix = {"save each array under its input's name"}});
}

void Decoder::parse_table(bool blanks_delimit) {
  std::vector<std::string> headings;
  for (const ValueSpec& input : inputs_) {
    if (takes_a_column(input)) headings.push_back(input.name);
  }
  columns_ = formats::find_columns(table_.emplace(text_, blanks_delimit), headings);
}

Value Decoder::from_table(const ValueSpec& spec, const Reading& reading, const Notes& note) {
  const bool strings = spec.dtype == DType::string;
  if (spec.kind != Kind::tensor || (!strings && !tensor::is_numeric(spec.dtype)))
    formats::invalid(fmt::format("it is not JSON, and a table cannot stand for {}", to_string(spec)));
  if (strings && extension_ == ".txt") return formats::read_lines(text_);
  if (!table_) parse_table(std::ranges::count(inputs_, DType::string, &ValueSpec::dtype) == 0);

  const auto say = [&](std::string_view line) { note(fmt::format("input '{}': {}", spec.name, line)); };
  if (table_->skipped_rows() > 0)
    say(fmt::format("skipped rows without any value: {}", table_->skipped_rows()));
  if (const auto column = columns_.find(spec.name); column != columns_.end())
    return formats::read_column(*table_, column->second, spec.dtype);
  if (!reading.member.empty()) formats::invalid(fmt::format("it has no column headed '{}'", spec.name));
  if (may_be_decimal_commas(*table_, spec))
    say("took the commas as separating two columns; for decimal commas, start the file with a line 'sep=;'");
  if (strings) say("took every row as data, as none names the input");
  return formats::read_table(*table_, spec.dtype, say);
}

}  // namespace ortkit::tools
