//===- Program.cpp - From a call of a Python function to an op ------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

static constexpr int kMostRestarts = 2000;
static constexpr size_t kMaxBytes = 16 << 20, kMaxNesting = 1000;

Translator::Translator(ModuleOp module, Sources &sources, Node program,
                       Equations &equations)
    : module(module), sources(sources), program(program), equations(equations),
      b(module.getContext(), Builder::Mixing::Promote) {
  for (StringRef word : {"warps", "cluster", "stages"})
    usedNames.insert(word);
}

void Translator::locate(Node node) {
  if (frame->file && node["lineno"])
    b.setLoc(FileLineColLoc::get(frame->file, node["lineno"].integer(),
                                 node["col_offset"].integer() + 1));
}

Attribute Translator::sizeOf(int64_t value) const {
  return constantSize(b.getContext(), value);
}

StringAttr Translator::freshName(StringRef wanted) {
  std::string stem = wanted.empty() || llvm::isDigit(wanted.front()) ? "_" : "";
  for (char c : wanted)
    stem += llvm::isAlnum(c) ? c : '_';
  std::string name = stem;
  for (int count = 2; !usedNames.insert(name).second; ++count)
    name = stem + "_" + std::to_string(count);
  return b.getStringAttr(name);
}

Object Translator::decode(Node constant) {
  StringRef kind = constant["kind"].text();
  Node value = constant["value"];
  if (kind == "none")
    return None();
  if (kind == "ellipsis")
    return Ellipsis();
  if (kind == "bool")
    return boolean(value.flag());
  if (kind == "int")
    return integer(value.integer());
  if (kind == "float")
    return Number{
        Operand(b.getF64FloatAttr(llvm::bit_cast<double>(value.integer())))};
  if (kind == "str")
    return value.text().str();
  if (std::optional<DType> dtype = parseDType(value.text());
      dtype && kind == "dtype")
    return toType(b.getContext(), *dtype);
  if (kind == "intrinsic")
    return Intrinsic{value.text()};
  if (std::vector<Node> objects =
          kind == "object" ? program["objects"].items() : std::vector<Node>();
      uint64_t(value.integer()) < objects.size())
    return Record{objects[value.integer()]};
  if (kind == "op")
    return Callee{constant};
  if (kind == "tuple") {
    Tuple tuple;
    for (Node item : value.items())
      tuple.items.push_back(decode(item));
    return tuple;
  }
  std::vector<Node> functions = program["functions"].items();
  if (kind != "function" || uint64_t(value.integer()) >= functions.size())
    return Poison{value.text().str()};

  Node record = functions[value.integer()];
  Frame *&outer = globals[value.integer()];
  if (!outer) {
    outer = &frames.emplace_back();
    outer->globals = record["globals"];
    if (record["file"])
      outer->file = b.getStringAttr(record["file"].text());
  }
  Function function = {record["definition"], outer};
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (depth > 200)
    fail("calls are nested too deep here; a function in an op cannot call "
         "itself without end");
  for (Node entry : record["defaults"].items())
    function.defaults.emplace_back(entry["name"].text(),
                                   decode(entry["value"]));
  for (Node argument : record["bound"].items())
    function.bound.push_back(decode(argument));
  return function;
}

/// A tensor or a number becomes a parameter. Anything else is compiled in.
Object Translator::addParameter(Node argument) {
  StringRef kind = argument["kind"].text();
  if (kind != "tensor" && kind != "number")
    return decode(argument);
  std::optional<DType> dtype = parseDType(argument["dtype"].text());
  if (!dtype || argument["axes"].items().size() > kMaxRank)
    fail("'", argument["parameter"].text(), "' has ",
         argument["axes"].items().size(), " axes, and the limit is ", kMaxRank);
  Type element = toType(b.getContext(), *dtype);
  Parameter &parameter = parameters.emplace_back(
      Parameter{freshName(argument["parameter"].text())});
  if (kind == "number") {
    Value value = entry.getBody()->addArgument(element, b.getLoc());
    if (Object given = decode(argument["default"]); given.is<Number>())
      parameter.defaultValue = given.as<Number>()->operand.number;
    if (!element.isInteger(64))
      return Number{Operand(value, /*weak=*/true)};
    parameter.symbol = freshName(parameter.name.getValue().upper());
    valueSymbols[symbolSize(parameter.symbol)] = value;
    return Number{Operand(symbolSize(parameter.symbol))};
  }

  Shape shape;
  for (auto [index, axis] : llvm::enumerate(argument["axes"].items())) {
    if (axis["extent"]) {
      shape.push_back(sizeOf(axis["extent"].integer()));
      continue;
    }
    Attribute size = symbolSize(
        axis["name"]
            ? b.getStringAttr(axis["name"].text())
            : freshName(parameter.name.str() + "_" + std::to_string(index)));
    extents.try_emplace(size, axis["one"].flag());
    for (Attribute before; size != before;) {
      before = size;
      size = substitute(size, [&](StringAttr name) {
        return equations.global.lookup(symbolSize(name));
      });
    }
    shape.push_back(size);
  }
  return makeTensor(
      entry.getBody()->addArgument(
          ViewType::get(b.getContext(), shape, element, 0), b.getLoc()),
      shape);
}

/// Whether `user` can still view an allocation once that has the shape of
/// `merged`.
static bool adaptToFold(Operation *user, const Tensor &merged) {
  if (!isa<UnrealizedConversionCastOp>(user))
    return false;
  Value view = user->getResult(0);
  auto type = cast<ViewType>(view.getType());
  if (type.getFoldMask())
    return type.getRank() == 1 || type.getShape() == ShapeRef(merged.shape);
  // An axis of length 1 that is merged away becomes a fold of no axes.
  for (int axis : {merged.foldAt, merged.foldAt + 1}) {
    if (merged.folded == 2 && isOne(merged.raw[axis])) {
      view.setType(ViewType::get(type.getContext(), type.getShape(),
                                 type.getElementType(), 1U << axis));
      return true;
    }
  }
  return false;
}

/// Makes an output of each allocation that is returned.
llvm::json::Value Translator::addResults(const Object &result) {
  if (result.is<None>())
    return nullptr;
  if (const auto *tuple = result.as<Tuple>()) {
    if (llvm::any_of(tuple->items, std::mem_fn(&Object::is<Tuple>)))
      fail("an op cannot return a tuple inside a tuple; return its items");
    llvm::json::Array items;
    for (const Object &item : tuple->items)
      items.push_back(addResults(item));
    return items;
  }
  if (!result.is<Tensor>())
    fail("an op returns tensors, but this returns ", kindName(result),
         "; allocate one with tw.empty, and store into it");
  const Tensor &tensor = *result.as<Tensor>();
  auto allocation = tensor.view.getDefiningOp<ScratchOp>();
  if (auto argument = dyn_cast<BlockArgument>(tensor.view);
      argument && tensor.foldAt < 0)
    return parameters[argument.getArgNumber()].name.str();
  // A tensor that was only ever used with some axes merged can be returned so.
  bool keepsFold = tensor.foldAt < 0 || llvm::all_of(
                                            tensor.view.getUsers(),
                                            [&](Operation *user) {
                                              return adaptToFold(user, tensor);
                                            });
  if (!allocation || !keepsFold)
    fail("an op cannot return a slice, a transpose or a reshape of a tensor; "
         "return the tensor that was allocated, in its own shape");
  if (auto earlier = allocation->getAttrOfType<StringAttr>("output"))
    return earlier.str();

  auto named = dyn_cast<NameLoc>(allocation.getLoc());
  Parameter output = {
      .name = freshName(named ? named.getName().getValue() : "result"),
      .isOutput = true};
  Shape shape = llvm::map_to_vector<4>(
      tensor.shape, [&](Attribute size) { return unfold(size); });
  Type type = ViewType::get(b.getContext(), shape, elementOf(tensor.view), 0);
  if (auto input =
          dyn_cast_if_present<BlockArgument>(mayReuse.lookup(tensor.view));
      input && input.getType() == type)
    output.reuses = parameters[input.getArgNumber()].name;
  parameters.push_back(output);
  allocation->setAttr("output", output.name);
  allocation.replaceAllUsesWith(
      entry.getBody()->addArgument(type, allocation.getLoc()));
  return output.name.str();
}

std::string Translator::run() {
  frame = &frames.emplace_back();
  b.setLoc(module.getLoc());
  Object function = decode(program["function"]);
  const Function &source = expect<Function>(function, "an op", "a function");
  frame->file = source.outer->file;
  locate(source.definition);
  Location whole = b.getLoc();

  b.setInsertionPointToEnd(module.getBody());
  OperationState state(whole, KernelOp::getOperationName());
  state.addRegion()->emplaceBlock();
  entry = cast<KernelOp>(b.OpBuilder::create(state));
  ArrayAttr none = b.getArrayAttr({});
  entry.setSymNameAttr(freshName(program["name"].text()));
  // An op and a parameter may have one name.
  usedNames.erase(entry.getSymName());
  entry.setChoicesAttr(none);
  entry.setTunablesAttr(none);
  entry.setGridAttr(none);
  b.setInsertionPointToEnd(entry.getBody());

  Objects args;
  Keywords keywords;
  for (Node argument : program["arguments"].items())
    for (Node axis : argument["axes"].items())
      usedNames.insert(axis["name"].text());
  for (Node argument : program["arguments"].items()) {
    Object value = addParameter(argument);
    if (argument["keyword"].flag())
      keywords.emplace_back(argument["parameter"].text(), value);
    else
      args.push_back(value);
  }
  usedNames.insert(entry.getSymName());

  llvm::json::Value results = nullptr;
  try {
    Object result = call(function, args, keywords);
    b.setLoc(returnedAt ? Location(returnedAt) : whole);
    results = addResults(result);
  } catch (const Stop &) {
    for (Kernel &each : llvm::reverse(kernels))
      each.holder->erase();
    kernels.clear();
  }
  b.setLoc(whole);
  eraseUnused(entry);
  if (kernels.size() != 1 || !becomeKernel(kernels.front()))
    for (Kernel &each : kernels)
      outline(each);
  eraseUnused(entry);
  finishSignature();
  for (KernelOp op : module.getOps<KernelOp>()) {
    widenNumbers(op);
    eraseUnused(op);
  }
  return llvm::formatv("{0}", llvm::json::Value(llvm::json::Array{
                                  entry.getSymName().str(), results}));
}

/// Walking the tree recurses as deep as the text goes.
static bool isShallow(StringRef text) {
  size_t depth = 0;
  bool inString = false;
  for (size_t at = 0; at < text.size() && depth <= kMaxNesting; ++at) {
    inString ^= text[at] == '"';
    at += text[at] == '\\';
    if (!inString && at < text.size())
      depth += StringRef("[{").contains(text[at]) -
               (depth && StringRef("]}").contains(text[at]));
  }
  return depth <= kMaxNesting;
}

} // namespace tilewright::frontend::python

namespace tilewright::frontend {

Translation translatePython(MLIRContext *context, Sources &sources,
                            StringRef text) {
  using namespace python;
  context->getOrLoadDialect<TileDialect>();
  try {
    Location loc = UnknownLoc::get(context);
    text.consume_front(kPythonProgram);
    if (text.size() > kMaxBytes || !isShallow(text))
      refuse(loc, "this Python op is too large, or nested too deep");
    std::shared_ptr<const nlohmann::json> json = parseJson(text);
    if (!json)
      refuse(loc, "this is not a whole Python op");
    Node program(json.get());
    for (Node file : program["files"].items())
      loc = FileLineColLoc::get(
          context,
          sources
              .add(context, {file["path"].text().str(),
                             file["text"].text().str(), file["on_disk"].flag()})
              .path,
          0, 0);

    Equations equations;
    for (int attempt = 0; attempt < kMostRestarts; ++attempt) {
      OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
      try {
        std::string results =
            Translator(*module, sources, program, equations).run();
        return {std::move(module), results};
      } catch (const Restart &) {
        continue;
      }
    }
    refuse(loc, "this op ties together more than ", kMostRestarts, " sizes");
  } catch (const Refusal &) {
    return {};
  }
}

} // namespace tilewright::frontend
