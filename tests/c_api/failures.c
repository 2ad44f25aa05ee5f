#include "check.h"

/* Windows cannot spell a path that is not UTF-8. Elsewhere it is merely a name that no file has. */
#ifdef _WIN32
#define NOT_UTF8 ORTKIT_PATH_ENCODING
#else
#define NOT_UTF8 ORTKIT_MODEL_NOT_FOUND
#endif

static void reports_a_missing_model_in_utf8(void) {
  ortkit_session* session = NULL;
  ortkit_report* report = NULL;
  const char* const name = "\xE6\xA8\xA1\xE5\x9E\x8B.onnx";
  CHECK(ortkit_session_open(name, NULL, &session, NULL) == ORTKIT_MODEL_NOT_FOUND);
  CHECK(ortkit_session_open(name, NULL, &session, &report) == ORTKIT_MODEL_NOT_FOUND);
  CHECK(strstr(ortkit_report_finding(report, 0)->summary, name) != NULL);
  CHECK_TEXT(ortkit_report_finding(report, 0)->backend, "");
  CHECK(strncmp(ortkit_report_text(report), "model-not-found: ", 17) == 0);
  CHECK(ortkit_report_finding(report, 1) == NULL && ortkit_report_note(report, 0) == NULL);
  ortkit_report_free(report);

  FAILS(ortkit_session_open("\xC4\xA3\xD0\xCD.onnx", NULL, &session, &failure), NOT_UTF8, NULL);
  CHECK_TEXT(ortkit_status_name(ORTKIT_OK), "ok");
  CHECK_TEXT(ortkit_status_name(0xFFFFFFFFU), "unknown");
}

static void explains_a_log(void) {
  const char* const log =
      "Failed to load library libonnxruntime_providers_cuda.so with error: libcudnn.so.9: cannot open shared "
      "object file: No such file or directory";
  ortkit_report* report = NULL;
  const ortkit_finding* cause = NULL;
  OK(ortkit_explain(log, strlen(log), &report, &failure));
  cause = ortkit_report_finding(report, 0);
  CHECK(cause->code == ORTKIT_LIBRARY_MISSING && cause->evidence_count > 0 && cause->fix_count > 0);
  CHECK_TEXT(cause->subject, "libcudnn.so.9");
  CHECK(strstr(cause->evidence[0], "cannot open") != NULL && strlen(cause->fix[cause->fix_count - 1]) > 0);
  ortkit_report_free(report);
  OK(ortkit_explain(NULL, 0, &report, &failure));
  CHECK(ortkit_report_finding(report, 0) == NULL);
  CHECK_TEXT(ortkit_report_text(report), "");
  ortkit_report_free(report);
}

static void diagnoses_the_machine(void) {
  ortkit_options* options = NULL;
  ortkit_report* report = NULL;
  OK(ortkit_diagnose(NULL, &report, &failure));
  CHECK(ortkit_report_finding(report, 0) == NULL);
  ortkit_report_free(report);

  OK(ortkit_options_create("cuda,cpu", &options, &failure));
  OK(ortkit_options_set(options, "session.runtime", "nowhere", &failure));
  OK(ortkit_diagnose(options, &report, &failure));
  CHECK(ortkit_report_finding(report, 0)->code == ORTKIT_RUNTIME_NOT_FOUND);
  CHECK_TEXT(ortkit_report_finding(report, 0)->backend, "cuda");
  CHECK_TEXT(ortkit_report_finding(report, 1)->backend, "cpu");
  ortkit_report_free(report);

  OK(ortkit_diagnose_library(model_path("relu"), options, &report, &failure));
  CHECK(ortkit_report_finding(report, 0)->code == ORTKIT_LIBRARY_INVALID);
  ortkit_report_free(report);
  ortkit_options_free(options);
}

static void sets_limits(void) {
  ortkit_session* session = NULL;
  OK(ortkit_limit_set("model_bytes", 10, &failure));
  FAILS(ortkit_session_open(model_path("relu"), NULL, &session, &failure), ORTKIT_LIMIT_EXCEEDED, NULL);
  OK(ortkit_limit_set("model_bytes", INT32_MAX, &failure));
  FAILS(ortkit_limit_set("speed", 1, &failure), ORTKIT_OPTION_INVALID, NULL);
}

/* test_interface.py passes NULL for everything at once. Here it is one argument among good ones. */
static void refuses_each_null(void) {
  const int64_t sixteen = 16;
  const char* const no_name = NULL;
  ortkit_session* session = open_model("relu");
  ortkit_session* other = session;
  ortkit_options* options = NULL;
  ortkit_binding* binding = NULL;
  ortkit_report* report = NULL;
  ortkit_value* value = NULL;
  ortkit_value* output = NULL;
  void* data = NULL;
  size_t size = 0;
  REFUSES_NULL(ortkit_session_open(NULL, NULL, &other, &failure), "path");
  CHECK(other == NULL);
  REFUSES_NULL(ortkit_session_from_bytes(NULL, 9, NULL, NULL, &other, &failure), "model");
  REFUSES_NULL(ortkit_session_find_input(session, NULL, &size, &failure), "name");
  REFUSES_NULL(ortkit_session_fallbacks(NULL, &report, &failure), "session");
  REFUSES_NULL(ortkit_session_run(NULL, NULL, &value, 1, NULL, &output, 1, NULL, &failure), "session");
  REFUSES_NULL(ortkit_session_run(session, NULL, NULL, 1, NULL, &output, 1, NULL, &failure), "inputs");
  REFUSES_NULL(ortkit_session_run(session, NULL, &value, 1, NULL, &output, 1, NULL, &failure), "inputs[i]");
  REFUSES_NULL(ortkit_session_run(session, &no_name, &value, 1, NULL, &output, 1, NULL, &failure),
               "input_names[i]");
  REFUSES_NULL(ortkit_session_run(session, NULL, &value, 1, NULL, NULL, 1, NULL, &failure), "outputs");
  REFUSES_NULL(ortkit_value_view(ORTKIT_DTYPE_UINT8, NULL, 1, "", 1, &value, &failure), "shape");
  REFUSES_NULL(ortkit_value_view(ORTKIT_DTYPE_UINT8, &sixteen, 1, NULL, 16, &value, &failure), "data");
  REFUSES_NULL(ortkit_value_from_items(ORTKIT_KIND_SEQUENCE, &output, 1, &value, &failure), "items[i]");
  REFUSES_NULL(ortkit_options_create(NULL, &options, &failure), "backends");
  OK(ortkit_options_create("auto", &options, &failure));
  REFUSES_NULL(ortkit_options_set(options, NULL, "1", &failure), "key");
  REFUSES_NULL(ortkit_options_set(options, "session.threads", NULL, &failure), "value");
  REFUSES_NULL(ortkit_binding_create(session, NULL, 1, &binding, &failure), "outputs");
  OK(ortkit_binding_create(session, NULL, 0, &binding, &failure));
  REFUSES_NULL(ortkit_binding_reshape(binding, 0, NULL, 1, &failure), "shape");
  REFUSES_NULL(ortkit_binding_input(NULL, 0, ORTKIT_DTYPE_FLOAT32, &data, &size, &failure), "binding");
  REFUSES_NULL(ortkit_binding_input(binding, 0, ORTKIT_DTYPE_FLOAT32, &data, NULL, &failure), "byte_count");
  REFUSES_NULL(ortkit_binding_set_input(binding, 0, NULL, &failure), "value");
  REFUSES_NULL(ortkit_explain(NULL, 9, &report, &failure), "log");
  REFUSES_NULL(ortkit_diagnose_library(NULL, NULL, &report, &failure), "path");
  ortkit_binding_free(binding);
  ortkit_options_free(options);
  ortkit_session_free(session);
}

void test_failures(void) {
  reports_a_missing_model_in_utf8();
  explains_a_log();
  diagnoses_the_machine();
  sets_limits();
  refuses_each_null();
}
