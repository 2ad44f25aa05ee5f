#include "check.h"

static ortkit_value* run_once(const char* model, ortkit_value* const* inputs, size_t count) {
  ortkit_session* session = open_model(model);
  ortkit_value* output = NULL;
  size_t i = 0;
  OK(ortkit_session_run(session, NULL, inputs, count, NULL, &output, 1, NULL, &failure));
  ortkit_session_free(session);
  for (i = 0; i < count; ++i) ortkit_value_free(inputs[i]);
  return output;
}

static void copies_or_views(void) {
  float elements[] = {1, 2};
  const int64_t two = 2;
  ortkit_value* copy = floats(elements, 2);
  ortkit_value* view = NULL;
  ortkit_value* echo = NULL;
  OK(ortkit_value_view(ORTKIT_DTYPE_FLOAT32, &two, 1, elements, sizeof elements, &view, &failure));
  CHECK(ortkit_value_contents(view)->data == elements);
  echo = run_once("echo", &view, 1); /* its output is its input, but must not be the caller's memory */
  elements[0] = 9;
  CHECK(*(const float*)ortkit_value_contents(copy)->data == 1);
  CHECK(*(const float*)ortkit_value_contents(echo)->data == 1);
  ortkit_value_free(copy);
  ortkit_value_free(echo);
}

static void takes_scalars_and_empty_tensors(void) {
  const double half = 0.5;
  ortkit_value* value = NULL;
  OK(ortkit_value_copy(ORTKIT_DTYPE_FLOAT64, NULL, 0, &half, sizeof half, &value, &failure));
  CHECK(ortkit_value_contents(value)->rank == 0 && ortkit_value_contents(value)->count == 1);
  ortkit_value_free(value);
  value = floats(NULL, 0);
  value = run_once("doubled", &value, 1);
  CHECK(ortkit_value_contents(value)->rank == 1 && ortkit_value_contents(value)->byte_count == 0);
  ortkit_value_free(value);
}

static void refuses_what_is_no_tensor(void) {
  const float elements[] = {1, 2};
  const int64_t sizes[] = {3, -1, INT64_MAX, INT64_MAX};
  const char* const word = "one";
  ortkit_value* value = NULL;
  FAILS(ortkit_value_copy(ORTKIT_DTYPE_FLOAT32, sizes, 1, elements, 8, &value, &failure),
        ORTKIT_INPUT_MISMATCH, NULL);
  FAILS(ortkit_value_copy(ORTKIT_DTYPE_FLOAT32, sizes, 2, elements, 8, &value, &failure),
        ORTKIT_INPUT_MISMATCH, NULL);
  FAILS(ortkit_value_copy(ORTKIT_DTYPE_FLOAT32, sizes + 2, 2, elements, 8, &value, &failure),
        ORTKIT_LIMIT_EXCEEDED, NULL);
  FAILS(ortkit_value_copy(ORTKIT_DTYPE_FLOAT32, sizes, SIZE_MAX, elements, 8, &value, &failure),
        ORTKIT_LIMIT_EXCEEDED, "rank");
  FAILS(ortkit_value_copy(ORTKIT_DTYPE_STRING, NULL, 0, elements, 8, &value, &failure), ORTKIT_INPUT_MISMATCH,
        NULL);
  FAILS(ortkit_value_view(ORTKIT_DTYPE_FLOAT32, NULL, 0, (const char*)elements + 1, 4, &value, &failure),
        ORTKIT_INPUT_MISMATCH, "data");
  FAILS(ortkit_value_copy(999, NULL, 0, elements, 4, &value, &failure), ORTKIT_INPUT_MISMATCH, "dtype");
  FAILS(ortkit_value_from_strings(sizes, 1, &word, NULL, 1, &value, &failure), ORTKIT_INPUT_MISMATCH, NULL);
  FAILS(ortkit_value_from_strings(sizes, 1, &word, NULL, SIZE_MAX, &value, &failure), ORTKIT_LIMIT_EXCEEDED,
        NULL);
  FAILS(ortkit_value_from_items(ORTKIT_KIND_MAP, NULL, 0, &value, &failure), ORTKIT_INPUT_MISMATCH, "kind");
  CHECK(value == NULL);
}

static void passes_strings(void) {
  const char* const words[] = {"\xE4\xB8\xAD\xE6\x96\x87", "a\0b", NULL};
  const size_t lengths[] = {6, 3, 0};
  int64_t count = 3;
  ortkit_value* value = NULL;
  const ortkit_contents* contents = NULL;
  OK(ortkit_value_from_strings(&count, 1, words, lengths, 3, &value, &failure));
  value = run_once("words", &value, 1);
  contents = ortkit_value_contents(value);
  CHECK(contents->dtype == ORTKIT_DTYPE_STRING && contents->count == 6 && contents->data == NULL);
  CHECK_TEXT(contents->strings[3], words[0]);
  CHECK(contents->lengths[4] == 3 && memcmp(contents->strings[4], "a\0b", 4) == 0);
  CHECK_TEXT(contents->strings[5], "");
  ortkit_value_free(value);

  REFUSES_NULL(ortkit_value_from_strings(&count, 1, words, NULL, 3, &value, &failure), "strings[i]");
  count = 2;
  OK(ortkit_value_from_strings(&count, 1, words, NULL, 2, &value, &failure));
  CHECK(ortkit_value_contents(value)->lengths[1] == 1);
  ortkit_value_free(value);
}

static void passes_sequences_and_optionals(void) {
  const float elements[] = {1, 2, 3};
  ortkit_value* inputs[2] = {NULL, floats(elements, 3)};
  ortkit_value* item = NULL;
  ortkit_value* output = NULL;
  OK(ortkit_value_from_items(ORTKIT_KIND_SEQUENCE, &inputs[1], 1, &inputs[0], &failure));
  FAILS(ortkit_value_item(inputs[1], 0, &item, &failure), ORTKIT_INPUT_MISMATCH, "index");
  output = run_once("sequences", inputs, 2);
  CHECK(ortkit_value_contents(output)->kind == ORTKIT_KIND_SEQUENCE &&
        ortkit_value_contents(output)->count == 2);
  FAILS(ortkit_value_item(output, 2, &item, &failure), ORTKIT_INPUT_MISMATCH, "index");
  OK(ortkit_value_item(output, 1, &item, &failure));
  ortkit_value_free(output);
  CHECK(((const float*)ortkit_value_contents(item)->data)[2] == 3);
  ortkit_value_free(item);

  OK(ortkit_value_from_items(ORTKIT_KIND_NONE, NULL, 0, &item, &failure));
  output = run_once("maybe", &item, 1);
  CHECK(*(const uint8_t*)ortkit_value_contents(output)->data == 0);
  ortkit_value_free(output);
}

static void bounds_the_nesting_of_sequences(void) {
  ortkit_value* inner = floats(NULL, 0);
  ortkit_value* outer = NULL;
  int level = 0;
  for (level = 0; level < 100; ++level) {
    OK(ortkit_value_from_items(ORTKIT_KIND_SEQUENCE, &inner, 1, &outer, &failure));
    ortkit_value_free(inner);
    inner = outer;
  }
  FAILS(ortkit_value_from_items(ORTKIT_KIND_SEQUENCE, &inner, 1, &outer, &failure), ORTKIT_LIMIT_EXCEEDED,
        "items");
  ortkit_value_free(inner);
}

static void reads_a_classifiers_maps(void) {
  const float scores[] = {0.25F, 0.75F};
  const int64_t shape[] = {1, 2};
  ortkit_session* session = open_model("zip_map");
  const ortkit_spec* map_spec = ortkit_session_output(session, 0)->inner;
  ortkit_value* rows = NULL;
  ortkit_value* map = NULL;
  ortkit_value* halves[2] = {NULL, NULL};
  CHECK(map_spec->kind == ORTKIT_KIND_MAP && map_spec->dtype == ORTKIT_DTYPE_INT64);
  CHECK(map_spec->inner->dtype == ORTKIT_DTYPE_FLOAT32);
  ortkit_session_free(session);

  OK(ortkit_value_view(ORTKIT_DTYPE_FLOAT32, shape, 2, scores, sizeof scores, &rows, &failure));
  rows = run_once("zip_map", &rows, 1);
  OK(ortkit_value_item(rows, 0, &map, &failure));
  OK(ortkit_value_item(map, 0, &halves[0], &failure));
  OK(ortkit_value_item(map, 1, &halves[1], &failure));
  CHECK(((const int64_t*)ortkit_value_contents(halves[0])->data)[1] == 9);
  CHECK(((const float*)ortkit_value_contents(halves[1])->data)[1] == 0.75F);
  ortkit_value_free(map);
  OK(ortkit_value_from_items(ORTKIT_KIND_MAP, halves, 2, &map, &failure));
  CHECK(ortkit_value_contents(map)->kind == ORTKIT_KIND_MAP);
  ortkit_value_free(map);
  ortkit_value_free(rows);
  ortkit_value_free(halves[0]);
  ortkit_value_free(halves[1]);
}

void test_values(void) {
  copies_or_views();
  takes_scalars_and_empty_tensors();
  refuses_what_is_no_tensor();
  passes_strings();
  passes_sequences_and_optionals();
  bounds_the_nesting_of_sequences();
  reads_a_classifiers_maps();
}
