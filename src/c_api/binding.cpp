#include <algorithm>

#include "c_api/options.hpp"
#include "c_api/session.hpp"
#include "c_api/value.hpp"

using namespace ortkit;
using namespace ortkit::c_api;

struct ortkit_binding {
  Session session;
  Binding binding;
  std::vector<size_t> chosen{};  // the session's index of each output, unless it has them all
  Shape shape{};                 // keeps its capacity, so that a reshape allocates nothing

  const Shape& take_shape(const int64_t* sizes, size_t rank) {
    const std::span<const int64_t> given = shape_argument(sizes, rank);
    shape.assign(given.begin(), given.end());
    return shape;
  }

  size_t position_of(size_t output) const {
    const ValueSpec& spec = spec_at(session.outputs(), output, "output");
    if (chosen.empty()) return output;
    const auto found = std::ranges::find(chosen, output);
    if (found != chosen.end()) return static_cast<size_t>(found - chosen.begin());
    refuse(Code::input_mismatch, spec.name, "the binding was made without output '" + spec.name + "'");
  }
};

namespace {

template <class... Elements>
struct ElementTypes {
  /// Calls `use` with an element of `dtype`. False if C++ has no type for it.
  template <class Use>
  static bool visit(DType dtype, const Use& use) {
    return ((dtype == dtype_of<Elements> && (use(Elements()), true)) || ...);
  }
};

// A typed span costs no allocation, and a `Value` does. So only the types that have no other way use one.
using SpanTypes = ElementTypes<float, double, Float16, BFloat16, bool, int8_t, int16_t, int32_t, int64_t,
                               uint8_t, uint16_t, uint32_t, uint64_t>;

Value of_type(Value value, DType dtype, const ValueSpec& spec) {
  if (value.dtype() == dtype) return value;
  refuse(Code::input_mismatch, spec.name,
         "'" + spec.name + "' is " + to_string(spec) + ", but was asked for as " +
             std::string(to_string(dtype)));
}

// Two results, of which neither is left as it was if the other is NULL.
template <class Pointer>
void clear_both(Pointer* first, const char* first_name, size_t* count, const char* count_name) {
  if (count != nullptr) *count = 0;
  result(first, first_name);
  required(count, count_name);
}

}  // namespace

ortkit_status ortkit_binding_create(const ortkit_session* session, const size_t* outputs, size_t output_count,
                                    ortkit_binding** binding, ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_binding*& made = result(binding, "binding");
    const Session& model = required(session, "session").session;
    const std::span<const size_t> chosen = array(outputs, output_count, "outputs");
    std::vector<std::string> names;
    for (const size_t output : chosen) names.push_back(spec_at(model.outputs(), output, "output").name);
    made = new ortkit_binding{model, model.bind({}, names), {chosen.begin(), chosen.end()}};
  });
}

ortkit_status ortkit_binding_reshape(ortkit_binding* binding, size_t input, const int64_t* shape, size_t rank,
                                     ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_binding& own = required(binding, "binding");
    own.binding.reshape(input, own.take_shape(shape, rank));
  });
}

ortkit_status ortkit_binding_reserve_input(ortkit_binding* binding, size_t input, const int64_t* shape,
                                           size_t rank, ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_binding& own = required(binding, "binding");
    own.binding.reserve(input, own.take_shape(shape, rank));
  });
}

ortkit_status ortkit_binding_reserve_output(ortkit_binding* binding, size_t output, const int64_t* shape,
                                            size_t rank, ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_binding& own = required(binding, "binding");
    own.position_of(output);
    own.binding.reserve(own.session.outputs()[output].name, own.take_shape(shape, rank));
  });
}

ortkit_status ortkit_binding_input(ortkit_binding* binding, size_t input, ortkit_dtype dtype, void** data,
                                   size_t* byte_count, ortkit_report** error) {
  return guarded(error, [&] {
    clear_both(data, "data", byte_count, "byte_count");
    ortkit_binding& own = required(binding, "binding");
    const DType type = dtype_argument(dtype);
    std::span<std::byte> bytes;
    const auto take = [&]<class T>(T) { bytes = std::as_writable_bytes(own.binding.input<T>(input)); };
    if (!SpanTypes::visit(type, take)) {
      const ValueSpec& spec = spec_at(own.session.inputs(), input, "input");
      bytes = of_type(own.binding.input_value(input), type, spec).mutable_bytes();
    }
    *data = bytes.data();
    *byte_count = bytes.size();
  });
}

ortkit_status ortkit_binding_input_shape(ortkit_binding* binding, size_t input, const int64_t** shape,
                                         size_t* rank, ortkit_report** error) {
  return guarded(error, [&] {
    clear_both(shape, "shape", rank, "rank");
    const Shape& sizes = required(binding, "binding").binding.input_shape(input);
    *shape = sizes.data();
    *rank = sizes.size();
  });
}

ortkit_status ortkit_binding_run(ortkit_binding* binding, const ortkit_stop* stop, ortkit_report** error) {
  return guarded(error, [&] { required(binding, "binding").binding.run(token_of(stop)); });
}

ortkit_status ortkit_binding_output(ortkit_binding* binding, size_t output, ortkit_dtype dtype,
                                    const void** data, size_t* byte_count, ortkit_report** error) {
  return guarded(error, [&] {
    clear_both(data, "data", byte_count, "byte_count");
    const ortkit_binding& own = required(binding, "binding");
    const size_t position = own.position_of(output);
    const DType type = dtype_argument(dtype);
    std::span<const std::byte> bytes;
    const auto take = [&]<class T>(T) { bytes = std::as_bytes(own.binding.output<T>(position)); };
    if (!SpanTypes::visit(type, take))
      bytes = of_type(own.binding.output_value(position), type, own.session.outputs()[output]).bytes();
    *data = bytes.data();
    *byte_count = bytes.size();
  });
}

ortkit_status ortkit_binding_output_shape(ortkit_binding* binding, size_t output, const int64_t** shape,
                                          size_t* rank, ortkit_report** error) {
  return guarded(error, [&] {
    clear_both(shape, "shape", rank, "rank");
    const ortkit_binding& own = required(binding, "binding");
    const Shape& sizes = own.binding.output_shape(own.position_of(output));
    *shape = sizes.data();
    *rank = sizes.size();
  });
}

ortkit_status ortkit_binding_set_input(ortkit_binding* binding, size_t input, const ortkit_value* value,
                                       ortkit_report** error) {
  return guarded(
      error, [&] { required(binding, "binding").binding.set_input(input, required(value, "value").value); });
}

ortkit_status ortkit_binding_copy_input(ortkit_binding* binding, size_t input, ortkit_value** value,
                                        ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_value*& made = result(value, "value");
    made = new ortkit_value(required(binding, "binding").binding.input_value(input).clone());
  });
}

ortkit_status ortkit_binding_copy_output(ortkit_binding* binding, size_t output, ortkit_value** value,
                                         ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_value*& made = result(value, "value");
    const ortkit_binding& own = required(binding, "binding");
    made = new ortkit_value(own.binding.output_value(own.position_of(output)).clone());
  });
}

ortkit_status ortkit_binding_carry(ortkit_binding* binding, size_t output, size_t input,
                                   ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_binding& own = required(binding, "binding");
    own.binding.carry(own.position_of(output), input);
  });
}

ortkit_status ortkit_binding_reset_state(ortkit_binding* binding, ortkit_report** error) {
  return guarded(error, [&] { required(binding, "binding").binding.reset_state(); });
}

void ortkit_binding_free(ortkit_binding* binding) { delete binding; }
