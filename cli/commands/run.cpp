#include <algorithm>

#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "cli/preview.hpp"
#include "cli/session_arguments.hpp"
#include "cli/supervisor.hpp"
#include "cli/terminal.hpp"
#include "formats/json.hpp"
#include "tools/values/write.hpp"

namespace ortkit::cli {
namespace {

class RunCommand final : public Command {
 public:
  About about() const override {
    return {.name = "run",
            .summary = "Run a model, and show or save its outputs",
            .examples =
                "Examples:\n"
                "  ortkit run model.onnx --input x.npy --output out\n"
                "  ortkit run model.onnx --random --shape x=1x3x48x320 --backend cuda,cpu\n"
                "  ortkit run classifier.onnx --input text=reviews.json --format json",
            .position = 10};
  }

  void declare(Arguments& arguments) override {
    arguments.required("model", "MODEL", model_, "An ONNX file");
    inputs_.declare(arguments);
    arguments.group("Outputs");
    arguments.option("-o,--output", "DIR", folder_, "Write each output to a file in this folder");
    arguments.option("--format", "npy|json", format_,
                     "The files' format; npy by default. Without --output, json prints the values in full");
    session_.declare(arguments);
  }

  void run(const Common& common, Report& report) override {
    check_format();
    const Session session = open_session(model_, session_.options());
    const std::vector<Sample> samples = inputs_.read(session.inputs(), Fill::if_asked);
    if (folder_) tools::make_folder(*folder_);

    const std::string activity = fmt::format("running '{}'", text::utf8(model_));
    announce(activity);
    Progress progress(activity);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (samples.size() > 1) progress.update(activity, i, samples.size());
      const std::optional<std::size_t> number = samples.size() > 1 ? std::optional(i) : std::nullopt;
      const Values outputs = run_sample(session, samples[i], number);
      const std::vector<std::filesystem::path> files = save(outputs, number);
      if (common.json) {
        describe(session, outputs, files, number);
      } else if (prints_values()) {
        print_values(outputs, report);
      } else {
        if (number) report.line("{}", paint(text::printable(label(samples[i], i)), Style::dim));
        show(outputs, files, report);
      }
    }
    if (common.json || !prints_values()) describe_session(session, report);
    report.fields["outputs"] = std::move(outputs_);
    if (samples.size() > 1) report.fields["samples"] = describe_samples(samples);
  }

 private:
  void check_format() const {
    if (!format_) return;
    if (const std::vector<std::string> known = tools::output_formats();
        std::ranges::count(known, *format_) == 0) {
      usage_error("--format", fmt::format("'{}' is not an output format", *format_),
                  text::suggest(*format_, known));
    }
    if (!folder_ && *format_ != "json") {
      usage_error("--format", fmt::format("--format {} needs a folder to write to", *format_),
                  {"add --output DIR"});
    }
  }

  bool prints_values() const { return !folder_ && format_; }

  static Values run_sample(const Session& session, const Sample& sample, std::optional<std::size_t> number) {
    try {
      return session.run(sample.values);
    } catch (const Error& error) {
      throw number ? with_evidence(error, "in " + label(sample, *number)) : error;
    }
  }

  std::vector<std::filesystem::path> save(const Values& outputs, std::optional<std::size_t> number) const {
    if (!folder_) return {};
    return tools::write_values(outputs, number ? *folder_ / std::to_string(*number) : *folder_,
                               format_.value_or("npy"));
  }

  void describe(const Session& session, const Values& outputs, std::span<const std::filesystem::path> files,
                std::optional<std::size_t> number) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      Json entry = describe_value(session.outputs()[i], outputs[i]);
      if (number) entry["sample"] = *number;
      if (!files.empty()) entry["file"] = text::utf8(files[i]);
      if (prints_values()) entry["value"] = Json::parse(formats::write_json(outputs[i]));
      outputs_.push_back(std::move(entry));
    }
  }

  static void print_values(const Values& outputs, Report& report) {
    std::vector<std::string> members;
    for (const auto& [name, value] : outputs) {
      members.push_back(formats::write_json(Value::from_strings({name}, {})) + ": " +
                        formats::write_json(value));
    }
    report.line("{{{}}}", text::join(members));
  }

  static void show(const Values& outputs, std::span<const std::filesystem::path> files, Report& report) {
    std::size_t i = 0;
    for (const auto& [name, value] : outputs) {
      report.line("{}  {}{}", paint(text::printable(name), Style::bold), to_string(value),
                  files.empty() ? "" : "  -> " + text::printable(text::utf8(files[i++])));
      for (const std::string& line : preview(value)) report.line("  {}", line);
    }
  }

  static Json describe_samples(std::span<const Sample> samples) {
    Json list = Json::array();
    for (const Sample& sample : samples) {
      Json& files = list.emplace_back(Json::object());
      for (const auto& [name, file] : sample.files) files[name] = text::utf8(file);
    }
    return list;
  }

  std::filesystem::path model_;
  InputArguments inputs_;
  std::optional<std::filesystem::path> folder_;
  std::optional<std::string> format_;
  SessionArguments session_;
  Json outputs_ = Json::array();
};

const Registered<RunCommand> run_command;

}  // namespace
}  // namespace ortkit::cli
