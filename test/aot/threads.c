/* Usage: threads FILE OP cpu|gpu|interrupt. Loads and calls an op on a thread
 * with 128 KiB of stack, and prints the call's status. The op has f32 views of
 * one axis and i1 scalars. On a GPU it needs the mock driver. */

#include <tilewright/compiler.h>

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_t caller;
static int polls;

static int interrupted(void *user) {
  return pthread_equal(pthread_self(), caller) && ++*(int *)user == 2;
}

static tw_status call(const tw_op *op, const char *mode) {
  static float data[2][8] = {{5}};
  int64_t size = 8;
  tw_tensor x = {data[0], TW_F32, strcmp(mode, "gpu") ? TW_DEVICE_CPU : 0,
                 1,       &size,  NULL,
                 NULL};
  tw_tensor y = x;
  y.data = data[1];
  tw_arg args[] = {tw_arg_tensor(x), tw_arg_int(1), tw_arg_tensor(y)};
  tw_call_options options = TW_CALL_OPTIONS_INIT;
  options.tuning = TW_TUNING_FIRST_USE;
  options.user = &polls;
  if (!strcmp(mode, "interrupt"))
    options.interrupted = interrupted;
  tw_status status = tw_call(op, args, 3, &options);
  printf("status %d, y[0] = %g, %d polls\n", status, data[1][0], polls);
  return status;
}

static void *work(void *words) {
  char **argv = words;
  tw_module *module = NULL;
  tw_op *op = NULL;
  caller = pthread_self();
  if (tw_module_load(argv[1], NULL, &module) ||
      tw_op_create(module, argv[2], NULL, &op) || call(op, argv[3]))
    puts(tw_last_error());
  tw_op_release(op);
  tw_module_release(module);
  return NULL;
}

int main(int argc, char **argv) {
  pthread_attr_t attributes;
  pthread_t thread;
  return argc != 4 || pthread_attr_init(&attributes) ||
         pthread_attr_setstacksize(&attributes, 128 << 10) ||
         pthread_create(&thread, &attributes, work, argv) ||
         pthread_join(thread, NULL);
}
