#include <stdio.h>

#include "check.h"

static void describes_inputs_and_outputs(void) {
  ortkit_session* session = open_model("ranks");
  const ortkit_spec* ids = ortkit_session_input(session, 2);
  size_t index = 0;
  CHECK(ortkit_session_input_count(session) == 3 && ortkit_session_output_count(session) == 3);
  CHECK(ortkit_session_input(session, 3) == NULL && ortkit_session_output(session, 3) == NULL);
  CHECK_TEXT(ids->name, "ids");
  CHECK_TEXT(ids->type, "int64[batch, 3, ?]");
  CHECK(ids->kind == ORTKIT_KIND_TENSOR && ids->dtype == ORTKIT_DTYPE_INT64 && !ids->optional && !ids->inner);
  CHECK(ids->has_rank && ids->rank == 3 && ids->dims[0] == -1 && ids->dims[1] == 3);
  CHECK_TEXT(ids->dim_names[0], "batch");
  CHECK_TEXT(ids->dim_names[2], "");
  CHECK(ortkit_session_input(session, 0)->has_rank && ortkit_session_input(session, 0)->rank == 0);
  CHECK(!ortkit_session_input(session, 1)->has_rank);
  OK(ortkit_session_find_input(session, "ids", &index, &failure));
  CHECK(index == 2);
  OK(ortkit_session_find_output(session, "b", &index, &failure));
  CHECK(index == 1);
  FAILS(ortkit_session_find_output(session, "ids", &index, &failure), ORTKIT_INPUT_MISMATCH, "ids");
  ortkit_session_free(session);
}

static void loads_from_bytes_and_gives_metadata(void) {
  char bytes[1024];
  FILE* file = fopen(model_path("described"), "rb");
  const size_t size = file != NULL ? fread(bytes, 1, sizeof bytes, file) : 0;
  ortkit_session* session = NULL;
  const ortkit_metadata* metadata = NULL;
  CHECK(file != NULL && fclose(file) == 0);
  FAILS(ortkit_session_from_bytes(bytes, size / 2, NULL, NULL, &session, &failure), ORTKIT_MODEL_INVALID,
        NULL);
  OK(ortkit_session_from_bytes(bytes, size, NULL, NULL, &session, &failure));
  memset(bytes, 0, sizeof bytes);

  metadata = ortkit_session_metadata(session);
  CHECK_TEXT(metadata->producer, "maker");
  CHECK_TEXT(metadata->producer_version, "2.1");
  CHECK_TEXT(metadata->graph_name, "negate");
  CHECK_TEXT(metadata->domain, "org.example");
  CHECK_TEXT(metadata->description, "negates");
  CHECK(metadata->version == 7 && metadata->ir_version == 8);
  CHECK(metadata->opset_count == 1 && metadata->opset_versions[0] == 17 && metadata->custom_count == 1);
  CHECK_TEXT(metadata->opset_domains[0], "ai.onnx");
  CHECK_TEXT(metadata->custom_keys[0], "labels");
  CHECK_TEXT(metadata->custom_values[0], "cat,dog");
  CHECK(strncmp(ortkit_session_runtime_version(session), "1.", 2) == 0);
  CHECK(strstr(ortkit_session_runtime_path(session), "onnxruntime") != NULL);
  ortkit_session_free(session);
}

static void runs_by_position_and_by_name(void) {
  const float a[] = {1, 2};
  const float b[] = {10, 20};
  const char* const names[] = {"b", "a"};
  const char* const product = "product";
  ortkit_session* session = open_model("sum_and_product");
  ortkit_value* inputs[2] = {floats(a, 2), floats(b, 2)};
  ortkit_value* outputs[3] = {NULL, NULL, NULL};
  size_t i = 0;
  FAILS(ortkit_session_run(session, NULL, inputs, 2, NULL, outputs, 3, NULL, &failure), ORTKIT_INPUT_MISMATCH,
        "2");
  FAILS(ortkit_session_run(session, NULL, inputs, 1, NULL, outputs, 2, NULL, &failure), ORTKIT_INPUT_MISMATCH,
        "b");
  OK(ortkit_session_run(session, NULL, inputs, 2, NULL, outputs, 2, NULL, &failure));
  OK(ortkit_session_run(session, names, inputs, 2, &product, &outputs[2], 1, NULL, &failure));
  ortkit_session_free(session);
  for (i = 0; i < 2; ++i) ortkit_value_free(inputs[i]);
  for (i = 0; i < 3; ++i) {
    const ortkit_contents* contents = ortkit_value_contents(outputs[i]);
    CHECK(contents->rank == 1 && contents->shape[0] == 2 && contents->count == 2 &&
          contents->byte_count == 8);
    CHECK(((const float*)contents->data)[1] == (i == 0 ? 22 : 40));
    ortkit_value_free(outputs[i]);
  }
}

static void count_lines(void* context, ortkit_log_level level, const char* message) {
  if (level == ORTKIT_LOG_WARNING && strstr(message, "forgotten") != NULL) ++*(int*)context;
}

static void takes_options(void) {
  ortkit_options* options = NULL;
  ortkit_session* session = NULL;
  int warnings = 0;
  FAILS(ortkit_options_create("gpu", &options, &failure), ORTKIT_OPTION_INVALID, "gpu");
  OK(ortkit_options_create("cpu", &options, &failure));
  FAILS(ortkit_options_set(options, "threads", "1", &failure), ORTKIT_OPTION_INVALID, "threads");
  FAILS(ortkit_options_set(options, "session.thread", "1", &failure), ORTKIT_OPTION_INVALID,
        "session.thread");
  FAILS(ortkit_options_set(options, "session.threads", "-1", &failure), ORTKIT_OPTION_INVALID,
        "session.threads");
  FAILS(ortkit_options_set(options, "cuda.device", "1", &failure), ORTKIT_OPTION_INVALID, "cuda.device");
  OK(ortkit_options_set(options, "session.threads", "1", &failure));
  OK(ortkit_options_set(options, "cpu.arena", "false", &failure));
  OK(ortkit_options_set_log(options, count_lines, &warnings, &failure));
  OK(ortkit_session_open(model_path("unused_weights"), options, &session, &failure));
  CHECK(warnings == 1);
  ortkit_session_free(session);

  OK(ortkit_options_set_log(options, NULL, NULL, &failure));
  OK(ortkit_options_set(options, "session.runtime", "nowhere", &failure));
  FAILS(ortkit_session_open(model_path("relu"), options, &session, &failure), ORTKIT_RUNTIME_NOT_FOUND,
        "nowhere");
  CHECK(session == NULL);
  ortkit_options_free(options);
}

/* No machine has a provider of this name, whatever its GPU. */
static void passes_a_backend_over_only_if_another_is_listed(void) {
  ortkit_options* options = NULL;
  ortkit_session* session = NULL;
  ortkit_report* report = NULL;
  ortkit_placement* placement = NULL;
  OK(ortkit_options_create("custom", &options, &failure));
  OK(ortkit_options_set(options, "custom.provider", "Absent", &failure));
  CHECK(ortkit_session_open(model_path("relu"), options, &session, &report) == ORTKIT_BACKEND_NOT_BUILT);
  CHECK_TEXT(ortkit_report_fallback(report, 0)->backend, "custom");
  CHECK(session == NULL && strstr(ortkit_report_text(report), "passed over") == NULL);
  ortkit_report_free(report);
  ortkit_options_free(options);

  OK(ortkit_options_create("custom,cpu", &options, &failure));
  OK(ortkit_options_set(options, "custom.provider", "Absent", &failure));
  OK(ortkit_session_open(model_path("relu"), options, &session, &failure));
  ortkit_options_free(options);
  CHECK_TEXT(ortkit_session_backend(session), "cpu");
  OK(ortkit_session_fallbacks(session, &report, &failure));
  OK(ortkit_session_placement(session, &placement, &failure));
  ortkit_session_free(session);

  CHECK(ortkit_report_finding(report, 0) == NULL && ortkit_report_fallback(report, 1) == NULL);
  CHECK(ortkit_report_fallback(report, 0)->code == ORTKIT_BACKEND_NOT_BUILT);
  CHECK(strstr(ortkit_report_text(report), "passed over custom: backend-not-built") != NULL);
  CHECK(ortkit_placement_count(placement, "cpu") == 1 && ortkit_placement_count(placement, "custom") == 0);
  CHECK_TEXT(ortkit_placement_node(placement, 0)->op, "Relu");
  CHECK_TEXT(ortkit_placement_node(placement, 0)->backend, "cpu");
  CHECK(ortkit_placement_node(placement, 1) == NULL);
  ortkit_report_free(report);
  ortkit_placement_free(placement);
}

/* The scores are those of ONNX Runtime's Python package on Linux x86-64. */
static void runs_a_real_model(const char* classifier) {
  static float pixels[3 * 48 * 192];
  const int64_t shape[] = {1, 3, 48, 192};
  const float expected[] = {0.49951404F, 0.50048596F};
  ortkit_session* session = NULL;
  ortkit_value* input = NULL;
  ortkit_value* output = NULL;
  size_t i = 0;
  for (i = 0; i < sizeof pixels / sizeof *pixels; ++i) pixels[i] = (float)((double)(i % 251) / 125 - 1);
  OK(ortkit_session_open(classifier, NULL, &session, &failure));
  OK(ortkit_value_view(ORTKIT_DTYPE_FLOAT32, shape, 4, pixels, sizeof pixels, &input, &failure));
  OK(ortkit_session_run(session, NULL, &input, 1, NULL, &output, 1, NULL, &failure));
  for (i = 0; i < 2; ++i) {
    const float error = ((const float*)ortkit_value_contents(output)->data)[i] - expected[i];
    CHECK(error > -2e-5F && error < 2e-5F);
  }
  ortkit_value_free(input);
  ortkit_value_free(output);
  ortkit_session_free(session);
}

void test_sessions(const char* classifier) {
  describes_inputs_and_outputs();
  loads_from_bytes_and_gives_metadata();
  runs_by_position_and_by_name();
  takes_options();
  passes_a_backend_over_only_if_another_is_listed();
  runs_a_real_model(classifier);
}
