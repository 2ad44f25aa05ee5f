#include "check.h"

/* The session is freed at once: a binding keeps what it needs. */
static ortkit_binding* bind_model(const char* model, const size_t* outputs, size_t count) {
  ortkit_session* session = open_model(model);
  ortkit_binding* binding = NULL;
  OK(ortkit_binding_create(session, outputs, count, &binding, &failure));
  ortkit_session_free(session);
  return binding;
}

static void fill(ortkit_binding* binding, size_t input, float value) {
  void* data = NULL;
  size_t bytes = 0;
  size_t i = 0;
  OK(ortkit_binding_input(binding, input, ORTKIT_DTYPE_FLOAT32, &data, &bytes, &failure));
  for (i = 0; i < bytes / sizeof value; ++i) ((float*)data)[i] = value;
}

static float last_after_run(ortkit_binding* binding, size_t output) {
  const void* data = NULL;
  size_t bytes = 0;
  OK(ortkit_binding_run(binding, NULL, &failure));
  OK(ortkit_binding_output(binding, output, ORTKIT_DTYPE_FLOAT32, &data, &bytes, &failure));
  return ((const float*)data)[bytes / sizeof(float) - 1];
}

static void reuses_its_buffers_as_shapes_change(void) {
  const int64_t largest[] = {8, 100};
  ortkit_binding* binding = bind_model("relu_any", NULL, 0);
  const int64_t* shape = NULL;
  size_t rank = 0;
  const void* first = NULL;
  const void* data = NULL;
  size_t bytes = 0;
  int64_t width = 0;
  FAILS(ortkit_binding_run(binding, NULL, &failure), ORTKIT_INPUT_MISMATCH, "x");
  OK(ortkit_binding_reserve_input(binding, 0, largest, 2, &failure));
  OK(ortkit_binding_reserve_output(binding, 0, largest, 2, &failure));
  for (width = 1; width <= 100; width += 33) {
    const int64_t wanted[] = {2, width};
    OK(ortkit_binding_reshape(binding, 0, wanted, 2, &failure));
    OK(ortkit_binding_input_shape(binding, 0, &shape, &rank, &failure));
    CHECK(rank == 2 && shape[1] == width);
    fill(binding, 0, (float)width);
    CHECK(last_after_run(binding, 0) == (float)width);
    OK(ortkit_binding_output_shape(binding, 0, &shape, &rank, &failure));
    CHECK(rank == 2 && shape[0] == 2 && shape[1] == width);
    OK(ortkit_binding_output(binding, 0, ORTKIT_DTYPE_FLOAT32, &data, &bytes, &failure));
    if (first == NULL) first = data;
    CHECK(data == first);
  }
  FAILS(ortkit_binding_reshape(binding, 0, largest, 1, &failure), ORTKIT_INPUT_MISMATCH, "x");
  FAILS(ortkit_binding_reshape(binding, 1, largest, 2, &failure), ORTKIT_INPUT_MISMATCH, "1");
  ortkit_binding_free(binding);
}

static void keeps_the_sessions_indices_for_chosen_outputs(void) {
  const size_t product = 1;
  const int64_t three = 3;
  ortkit_binding* binding = bind_model("sum_and_product", &product, 1);
  const void* data = &three;
  size_t bytes = 1;
  OK(ortkit_binding_reshape(binding, 0, &three, 1, &failure));
  OK(ortkit_binding_reshape(binding, 1, &three, 1, &failure));
  FAILS(ortkit_binding_output(binding, 1, ORTKIT_DTYPE_FLOAT32, &data, &bytes, &failure),
        ORTKIT_INPUT_MISMATCH, "product");
  CHECK(data == NULL && bytes == 0);
  fill(binding, 0, 3);
  fill(binding, 1, 5);
  CHECK(last_after_run(binding, product) == 15);
  FAILS(ortkit_binding_output(binding, 0, ORTKIT_DTYPE_FLOAT32, &data, &bytes, &failure),
        ORTKIT_INPUT_MISMATCH, "sum");
  FAILS(ortkit_binding_output(binding, 1, ORTKIT_DTYPE_INT32, &data, &bytes, &failure), ORTKIT_INPUT_MISMATCH,
        "product");
  FAILS(ortkit_binding_output(binding, 1, ORTKIT_DTYPE_INT4, &data, &bytes, &failure), ORTKIT_INPUT_MISMATCH,
        "product");
  ortkit_binding_free(binding);
}

static void packs_four_bit_integers(void) {
  const int64_t three = 3;
  ortkit_binding* binding = bind_model("four_bits", NULL, 0);
  void* data = NULL;
  const void* halved = NULL;
  size_t bytes = 0;
  OK(ortkit_binding_reshape(binding, 0, &three, 1, &failure));
  OK(ortkit_binding_input(binding, 0, ORTKIT_DTYPE_INT4, &data, &bytes, &failure));
  CHECK(bytes == 2);
  memcpy(data, "\x42\x06", 2);
  CHECK(last_after_run(binding, 0) == 6);
  OK(ortkit_binding_output(binding, 1, ORTKIT_DTYPE_INT4, &halved, &bytes, &failure));
  CHECK(bytes == 2 && *(const uint8_t*)halved == 0x21);
  ortkit_binding_free(binding);
}

static void takes_strings_as_values(void) {
  const char* const word = "word";
  const int64_t one = 1;
  ortkit_binding* binding = bind_model("words", NULL, 0);
  ortkit_value* value = NULL;
  void* data = NULL;
  size_t bytes = 0;
  OK(ortkit_value_from_strings(&one, 1, &word, NULL, 1, &value, &failure));
  OK(ortkit_binding_set_input(binding, 0, value, &failure));
  ortkit_value_free(value);
  FAILS(ortkit_binding_input(binding, 0, ORTKIT_DTYPE_STRING, &data, &bytes, &failure), ORTKIT_INPUT_MISMATCH,
        NULL);
  OK(ortkit_binding_run(binding, NULL, &failure));
  OK(ortkit_binding_copy_output(binding, 0, &value, &failure));
  ortkit_binding_free(binding);
  CHECK_TEXT(ortkit_value_contents(value)->strings[1], "word");
  ortkit_value_free(value);
}

static void carries_saves_and_resets_state(void) {
  ortkit_binding* binding = bind_model("accumulate", NULL, 0);
  ortkit_value* saved = NULL;
  fill(binding, 0, 2);
  OK(ortkit_binding_carry(binding, 0, 1, &failure));
  CHECK(last_after_run(binding, 1) == -2);
  OK(ortkit_binding_copy_input(binding, 1, &saved, &failure));
  CHECK(last_after_run(binding, 1) == -4);
  CHECK(last_after_run(binding, 1) == -6);
  OK(ortkit_binding_set_input(binding, 1, saved, &failure));
  CHECK(last_after_run(binding, 1) == -4);
  OK(ortkit_binding_reset_state(binding, &failure));
  CHECK(last_after_run(binding, 1) == -2);
  ortkit_value_free(saved);
  ortkit_binding_free(binding);
}

static void stops_when_asked(void) {
  const float ones[16] = {1};
  ortkit_session* session = open_model("relu");
  ortkit_binding* binding = NULL;
  ortkit_stop* stop = NULL;
  ortkit_value* input = floats(ones, 16);
  ortkit_value* output = NULL;
  OK(ortkit_binding_create(session, NULL, 0, &binding, &failure));
  OK(ortkit_stop_create(&stop, &failure));
  OK(ortkit_binding_run(binding, stop, &failure));
  ortkit_stop_request(stop);
  FAILS(ortkit_binding_run(binding, stop, &failure), ORTKIT_CANCELLED, NULL);
  FAILS(ortkit_session_run(session, NULL, &input, 1, NULL, &output, 1, stop, &failure), ORTKIT_CANCELLED,
        NULL);
  ortkit_stop_free(stop);
  CHECK(output == NULL && last_after_run(binding, 0) == 0);
  ortkit_value_free(input);
  ortkit_binding_free(binding);
  ortkit_session_free(session);
}

void test_bindings(void) {
  reuses_its_buffers_as_shapes_change();
  keeps_the_sessions_indices_for_chosen_outputs();
  packs_four_bit_integers();
  takes_strings_as_values();
  carries_saves_and_resets_state();
  stops_when_asked();
}
