/* Uses every function of the C interface, from two threads at once. It writes a module to the file that it is given. */

#include <pthread.h>
#include <spirula.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #holds), exit(1)))

static const char KERNEL[] = "target triple = \"spirv64-unknown-unknown\"\n"
                             "declare spir_func i32 @times_nine(i32)\n"
                             "define spir_kernel void @k(ptr addrspace(1) %p) {\n"
                             "  %x = load i32, ptr addrspace(1) %p\n"
                             "  %y = call spir_func i32 @times_nine(i32 %x)\n"
                             "  store i32 %y, ptr addrspace(1) %p\n"
                             "  ret void\n"
                             "}\n";
static const char LIBRARY[] = "target triple = \"spirv64-unknown-unknown\"\n"
                              "define spir_func i32 @times_nine(i32 %x) {\n"
                              "  %y = mul i32 %x, 9\n"
                              "  ret i32 %y\n"
                              "}\n";
static const char RULE[] = "(rule nine (spv.IMul ?x 9) (spv.IAdd (spv.ShiftLeftLogical ?x 3) ?x))";

static void *compile_kernel(void *options) { return spirula_compile(options, "k.ll", KERNEL, strlen(KERNEL)); }

static bool says(const SpirulaResult *result, SpirulaSeverity severity, const char *part) {
  const SpirulaMessage *message;
  for (size_t index = 0; (message = spirula_result_message(result, index)); index++) {
    if (spirula_message_severity(message) == severity && strstr(spirula_message_text(message), part)) return true;
  }
  return false;
}

static void check_errors(void) {
  const char broken[] = "define void @f() {\n  %x = add i32 1\n}\n";
  SpirulaResult *result = spirula_compile(NULL, "broken.ll", broken, strlen(broken));
  const SpirulaMessage *error = spirula_result_message(result, 0);
  CHECK(spirula_result_status(result) == SPIRULA_STATUS_REFUSED);
  CHECK(!spirula_result_words(result) && spirula_result_size(result) == 0 && !spirula_result_reflection(result));
  CHECK(strcmp(spirula_message_file(error), "broken.ll") == 0 && spirula_message_line(error) == 3);
  spirula_result_free(result);

  SpirulaOptions *options = spirula_options_new();
  spirula_options_add(options, "--tagret=vulkan");
  result = compile_kernel(options);
  CHECK(spirula_result_status(result) == SPIRULA_STATUS_USAGE && says(result, SPIRULA_SEVERITY_ERROR, "--target"));
  spirula_result_free(result);
  spirula_options_free(options);
  spirula_options_free(NULL);
  spirula_result_free(NULL);
}

int main(int count, char **arguments) {
  CHECK(count == 2 && strlen(spirula_version()) >= 5);
  check_errors();

  SpirulaOptions *options = spirula_options_new();
  spirula_options_add(options, "--cost=spv.IMul=100");
  spirula_options_add(options, "--explain");
  spirula_options_add_rules(options, "nine.rules", RULE);
  spirula_options_add_library(options, "library.ll", LIBRARY, strlen(LIBRARY));
  spirula_options_set_reflection(options, true);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, compile_kernel, options) == 0);
  SpirulaResult *result = compile_kernel(options);
  void *other;
  CHECK(pthread_join(thread, &other) == 0);
  spirula_options_free(options);

  size_t size = spirula_result_size(result);
  CHECK(spirula_result_status(result) == SPIRULA_STATUS_SUCCESS && spirula_result_words(result)[0] == 0x07230203);
  CHECK(size == spirula_result_size(other) && !memcmp(spirula_result_words(result), spirula_result_words(other), size));
  CHECK(says(result, SPIRULA_SEVERITY_NOTE, "nine") && strstr(spirula_result_reflection(result), "\"k\""));
  FILE *file = fopen(arguments[1], "wb");
  CHECK(file && fwrite(spirula_result_words(result), 1, size, file) == size && fclose(file) == 0);
  spirula_result_free(result);
  spirula_result_free(other);
  return 0;
}
