/* Usage: describe FILE OP. Prints a line for each fact of the op's signature
 * that a caller may rely on. */

#include <tilewright/compiler.h>

#include <stdio.h>

static const char *symbol_name(const tw_op *op, int32_t index) {
  return index < 0 ? "-" : tw_op_symbol(op, (size_t)index)->name;
}

static void describe_param(const tw_op *op, size_t index) {
  const tw_param *param = tw_op_param(op, index);
  printf("parameter %zu of %zu: %s role=%d view=%d optional=%d reuses=%d "
         "binds=%s type=%s",
         index, tw_op_num_params(op), param->name, param->role, param->is_view,
         param->optional, param->reuses, symbol_name(op, param->binds),
         param->type_symbol < 0 ? tw_dtype_name(param->dtype)
                                : symbol_name(op, param->type_symbol));
  for (int32_t axis = 0; param->is_view && axis < param->rank; ++axis)
    printf(" [%s%s]", param->folds[axis] ? "..." : "", param->axes[axis]);
  printf("\n");
  if (param->default_value.kind == TW_ARG_INT)
    printf("%s = %lld\n", param->name,
           (long long)param->default_value.as.integer);
  if (param->default_value.kind == TW_ARG_FLOAT)
    printf("%s = %.17g\n", param->name, param->default_value.as.real);
}

int main(int argc, char **argv) {
  tw_module *module;
  tw_op *op;
  if (argc != 3 || tw_module_load(argv[1], NULL, &module) ||
      tw_op_create(module, argv[2], NULL, &op)) {
    fprintf(stderr, "%s\n", tw_last_error());
    return 1;
  }
  for (size_t i = 0; i < tw_op_num_params(op); ++i)
    describe_param(op, i);
  const tw_symbol *symbol;
  for (size_t i = 0; (symbol = tw_op_symbol(op, i)); ++i)
    for (size_t k = 0; k < symbol->num_choices; ++k)
      printf("%s %s %lld\n", symbol->name,
             k == 0 && symbol->kind != TW_SYMBOL_TUNABLE ? "defaults to"
                                                         : "may be",
             (long long)symbol->choices[k]);
  return 0;
}
