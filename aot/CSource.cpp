//===- CSource.cpp - A bundle as C ----------------------------------------===//
//
// Text from an op file reaches the C code only as an identifier made of plain
// characters, or inside an escaped string.
//
//===----------------------------------------------------------------------===//

#include "aot/CSource.h"

#include "aot/CNames.h"

#include <algorithm>
#include <map>
#include <set>

namespace tilewright::aot {

using namespace rt;

namespace {

constexpr std::string_view kBanner =
    "/* Written by tw aot. Do not edit. */\n\n";

bool isDigit(char c) { return c >= '0' && c <= '9'; }

std::string quote(std::string_view bytes) {
  std::string text = "\"";
  for (char c : bytes) {
    auto byte = static_cast<unsigned char>(c);
    if (c == '\n')
      text += "\\n\"\n\"";
    else if (c == '"' || c == '\\' || c == '?')
      text += {'\\', c};
    else if (c == '\t')
      text += "\\t";
    else if (byte >= ' ' && byte <= '~')
      text += c;
    else
      text += cat("\\", byte >> 6, byte >> 3 & 7, byte & 7);
  }
  return text + "\"";
}

std::string_view scalarType(const Param &param) {
  if (param.type.symbol >= 0)
    return "tw_arg";
  constexpr std::string_view kTypes[] = {"int",     "int8_t",  "int16_t",
                                         "int32_t", "int64_t", "double",
                                         "double",  "float",   "double"};
  return kTypes[static_cast<size_t>(param.type.fixed)];
}

/// The C side of one op.
struct Wrapper {
  Wrapper(const Bundle &bundle, const OpPlan &op)
      : op(op), name(cat(bundle.name, "_", toIdentifier(op.name))) {
    std::set<std::string> taken;
    for (const Param &param : op.params) {
      // The suffix keeps a name clear of every keyword and macro, but for the
      // compiler's own, which start with an underscore.
      std::string local = toIdentifier(param.name) + "_";
      if (local.starts_with('_'))
        local.insert(0, "arg");
      while (!taken.insert(local).second)
        local += "_";
      if (param.isView) {
        params += cat("const tw_tensor *", local, ",\n    ");
        args += cat("view(", local, "), ");
        continue;
      }
      params += cat(scalarType(param), " ", local, ",\n    ");
      if (param.type.symbol >= 0)
        args += cat(local, ", ");
      else
        args += cat(isFloat(param.type.fixed) ? "tw_arg_float(" : "tw_arg_int(",
                    local, "), ");
    }
  }

  std::string handle() const {
    return cat("tw_status ", name, "_op(const tw_op **op)");
  }
  std::string call() const {
    return cat("tw_status ", name, "(\n    ", params,
               "const tw_call_options *options)");
  }
  std::string scratch() const {
    return cat("tw_status ", name, "_scratch_size(\n    ", params,
               "size_t *bytes)");
  }

  std::string body(std::string_view function, std::string_view last) const {
    return cat(" {\n  const tw_arg args[] = {", args, "view(NULL)};\n",
               "  const tw_op *op;\n  tw_status status = ", name, "_op(&op);\n",
               "  return status ? status : ", function, "(op, args, ",
               op.params.size(), ", ", last, ");\n}\n\n");
  }

  /// A comment with the views' types and shapes.
  std::string summary() const {
    std::string text;
    for (const Param &param : op.params) {
      std::vector<std::string> parts;
      parts.reserve(param.axes.size());
      for (const Axis &axis : param.axes)
        parts.push_back((axis.folds ? "..." : "") + exprText(op, axis.extent));
      std::string line =
          cat(param.name, ": ",
              param.type.symbol < 0 ? cat(param.type.fixed)
                                    : op.types[param.type.symbol].name,
              param.isView ? cat("[", join(parts), "]") : "",
              param.role == Param::Role::In ? "" : ", written",
              param.optional ? ", or NULL" : "");
      for (size_t i = 0; i < line.size(); ++i)
        if (line[i] < ' ' || line[i] == '\\' || line[i] == '?' ||
            (line[i] == '/' &&
             (i == 0 || line[i - 1] != ' ' || line[i + 1] != ' ')))
          line[i] = '_';
      text += cat(" * ", line, "\n");
    }
    return cat("/*\n", text, " */\n");
  }

  const OpPlan &op;
  std::string name;
  std::string params;
  std::string args;
};

std::string guardOf(const Bundle &bundle) {
  return cat("TILEWRIGHT_BUNDLE_", bundle.name, "_H");
}

/// Throws if a function would have a name that something else has.
std::vector<Wrapper> wrappers(const Bundle &bundle) {
  std::map<std::string, std::string> owners = {
      {guardOf(bundle), "the header's guard"}};
  auto claim = [&](const std::string &name, const std::string &owner) {
    if (std::optional<std::string_view> why = whyTaken(name))
      fail(ErrorKind::Argument, owner, " would be named ", name, ", which is ",
           *why, "; choose another prefix than '", bundle.name,
           "' with --name");
    if (auto [earlier, isNew] = owners.emplace(name, owner); !isNew)
      fail(ErrorKind::Argument, earlier->second, " and ", owner,
           " would both be named ", name, "; rename the op");
  };
  claim(bundle.name + "_module", "the C function that gives the module");

  std::vector<Wrapper> all;
  for (const OpPlan &op : bundle.plan.ops) {
    if (!op.isPublic)
      continue;
    const std::string &name = all.emplace_back(bundle, op).name;
    for (const char *suffix : {"", "_op", "_scratch_size"})
      claim(name + suffix, cat("a C function of the op '", op.name, "'"));
  }
  return all;
}

/// `$` stands for the bundle's name. Handles are made on first use, and the
/// loser of a race between threads releases its own.
constexpr std::string_view kSupport = R"(
static tw_arg view(const tw_tensor *tensor) {
  return tensor ? tw_arg_tensor(*tensor) : tw_arg_of_kind(TW_ARG_NONE);
}

tw_status $_module(tw_module **module) {
  static tw_module *shared;
  tw_module *made;
  tw_status status;
  if ((*module = __atomic_load_n(&shared, __ATOMIC_ACQUIRE)))
    return TW_OK;
  if ((status = tw_module_from_bundle(bundle, sizeof(bundle) - 1, &made)))
    return status;
  if (__atomic_compare_exchange_n(&shared, module, made, 0, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE))
    *module = made;
  else
    tw_module_release(made);
  return TW_OK;
}

static tw_status find(const tw_op **shared, const char *name,
                      const tw_op **op) {
  tw_module *module;
  tw_op *made;
  tw_status status;
  if ((*op = __atomic_load_n(shared, __ATOMIC_ACQUIRE)))
    return TW_OK;
  if ((status = $_module(&module)) ||
      (status = tw_op_create(module, name, NULL, &made)))
    return status;
  if (__atomic_compare_exchange_n(shared, op, made, 0, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE))
    *op = made;
  else
    tw_op_release(made);
  return TW_OK;
}

)";

} // namespace

std::string toIdentifier(std::string_view name) {
  std::string plain = name.empty() || isDigit(name[0]) ? "_" : "";
  for (char c : name)
    plain += isDigit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') ? c : '_';
  return plain;
}

bool isIdentifier(std::string_view name) { return toIdentifier(name) == name; }

std::string cHeader(const Bundle &bundle) {
  std::string guard = guardOf(bundle);
  std::string text = cat(kBanner, "#ifndef ", guard, "\n#define ", guard,
                         "\n\n#include <tilewright/tilewright.h>\n\n"
                         "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                         "/* Any thread may call these. The handles that they "
                         "give live as long as\n"
                         " * the process: do not release them. */\n\n"
                         "tw_status ",
                         bundle.name, "_module(tw_module **module);\n\n");
  for (const Wrapper &wrapper : wrappers(bundle))
    text += cat(wrapper.summary(), wrapper.call(), ";\n", wrapper.scratch(),
                ";\n", wrapper.handle(), ";\n\n");
  return text + "#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
}

std::string cSource(const Bundle &bundle, std::string_view packed) {
  std::string text =
      cat(kBanner, "#include \"", bundle.name, ".h\"\n\n",
          "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n",
          "static const char bundle[] =\n", quote(packed), ";\n");
  for (char c : kSupport)
    text += c == '$' ? bundle.name : std::string(1, c);
  for (const Wrapper &wrapper : wrappers(bundle))
    text +=
        cat(wrapper.handle(), " {\n  static const tw_op *shared;\n",
            "  return find(&shared, ", quote(wrapper.op.name), ", op);\n}\n\n",
            wrapper.call(), wrapper.body("tw_call", "options"),
            wrapper.scratch(), wrapper.body("tw_scratch_size", "bytes"));
  text.pop_back();
  return text;
}

} // namespace tilewright::aot
