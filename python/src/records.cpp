#include "records.hpp"

#include <nanobind/stl/filesystem.h>

#include <exception>

namespace ortkit::python {
namespace {

std::optional<Code> code_named(std::string_view name) {
  for (auto number = static_cast<int>(Code::output_mismatch); number < 600; ++number) {
    if (to_string(static_cast<Code>(number)) == name) return static_cast<Code>(number);
  }
  return std::nullopt;
}

std::vector<std::string> texts_of(nb::handle texts) {
  std::vector<std::string> result;
  for (const nb::handle text : texts) result.push_back(text_of(text));
  return result;
}

nb::object format_finding(nb::handle finding) {
  return to_python(
      to_string(Finding{.code = code_named(text_of(finding.attr("code"))).value_or(Code::run_failed),
                        .subject = text_of(finding.attr("subject")),
                        .summary = text_of(finding.attr("summary")),
                        .evidence = texts_of(finding.attr("evidence")),
                        .fix = texts_of(finding.attr("fix"))}));
}

void translate_error(const std::exception_ptr& thrown, void*) try {
  std::rethrow_exception(thrown);
} catch (const Error& error) {
  try {
    const nb::object exception = to_python(error);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  } catch (nb::python_error& interrupted) {
    interrupted.restore();
  }
}

}  // namespace

nb::object to_python(std::string_view text) {
  PyObject* result =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

std::string text_of(nb::handle text) {
  if (!PyUnicode_Check(text.ptr())) {
    PyErr_Format(PyExc_TypeError, "expected a str, but got %R", text.ptr());
    throw nb::python_error();
  }
  Py_ssize_t size = 0;
  if (const char* utf8 = PyUnicode_AsUTF8AndSize(text.ptr(), &size))
    return {utf8, static_cast<std::size_t>(size)};
  PyErr_Clear();
  const auto bytes = nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

nb::object to_python(const std::filesystem::path& path) {
  const Call call;
  return nb::cast(path);
}

nb::object to_python(const Finding& finding) {
  return record("Finding", to_string(finding.code), finding.subject, finding.summary, finding.evidence,
                finding.fix);
}

nb::object to_python(const Fallback& fallback) {
  return record("Fallback", fallback.backend, fallback.findings);
}

nb::object to_python(const Error& error) { return record("Error", error.findings(), error.fallbacks()); }

nb::object to_python(const Dim& dim) {
  return dim.size >= 0 ? to_python(dim.size) : dim.name.empty() ? nb::none() : to_python(dim.name);
}

nb::object to_python(const ValueSpec& spec) {
  constexpr const char* kinds[] = {"none", "tensor", "sequence", "map"};
  const nb::object none = nb::none();
  return record("ValueSpec", spec.name, kinds[static_cast<int>(spec.kind)],
                spec.dtype == DType::undefined ? none : to_python(to_string(spec.dtype)),
                spec.dims ? to_python(*spec.dims) : none,
                spec.inner.empty() ? none : to_python(spec.inner.front()), spec.optional, to_string(spec));
}

nb::object to_python(const PlacedNode& node) {
  return record("PlacedNode", node.name, node.op, node.backend, node.shape_arithmetic);
}

nb::object to_python(const MemoryUse& use) {
  return record("MemoryUse", to_string(use.device), use.held, use.in_use, use.peak);
}

nb::object to_python(const ShapeRange& range) {
  return record("ShapeRange", range.min, range.opt, range.max);
}
nb::object to_python(const ShapeProfile& profile) { return record("ShapeProfile", profile.inputs); }

void define_errors(nb::module_& module) {
  nb::register_exception_translator(translate_error);
  module.def("format_finding", format_finding);
}

}  // namespace ortkit::python
