//===- Calls.cpp - Calls of functions and of other ops --------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"
#include "dialect/tile/Symbols.h"
#include "dialect/tile/Verify.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

Object Translator::define(Node definition) {
  Function function = {definition, frame};
  Node args = definition["args"];
  std::vector<Node> positional = args["posonlyargs"].items(),
                    values = args["defaults"].items();
  llvm::append_range(positional, args["args"].items());
  for (auto [arg, value] :
       llvm::zip(llvm::reverse(positional), llvm::reverse(values)))
    function.defaults.emplace_back(arg["arg"].text(), evaluate(value));
  for (auto [arg, value] :
       llvm::zip(args["kwonlyargs"].items(), args["kw_defaults"].items()))
    if (value)
      function.defaults.emplace_back(arg["arg"].text(), evaluate(value));
  return function;
}

Object Translator::call(const Object &callee, Objects args,
                        const Keywords &keywords) {
  if (const auto *function = callee.as<Function>())
    return callFunction(*function, std::move(args), keywords);
  if (const auto *op = callee.as<Callee>())
    return launch(*op, args, keywords);
  if (const auto *record = callee.as<Record>())
    fail(record->fields["name"].text(),
         " cannot be called in an op; use tilewright's functions, and plain "
         "Python functions that use them");
  if (callee.is<Type>() && args.size() == 1)
    return convert(args[0], *callee.as<Type>(), /*weak=*/false);
  if (!callee.is<Intrinsic>())
    fail(kindName(callee), " cannot be called",
         calledAs == "size" ? "; for an axis's length, write x.shape[axis]"
                            : "");
  if (!keywords.empty())
    fail(callee.as<Intrinsic>()->name, "() takes no argument named '",
         keywords[0].first, "' in an op");
  calledAs = {};
  return callIntrinsic(callee.as<Intrinsic>()->name, args);
}

Object Translator::callFunction(const Function &function, Objects args,
                                const Keywords &keywords) {
  Node definition = function.definition, signature = definition["args"];
  StringRef name = std::exchange(calledAs, {});
  if (name.empty())
    name = definition["name"] ? definition["name"].text() : "lambda";
  args.insert(args.begin(), function.bound.begin(), function.bound.end());
  Frame &scope = frames.emplace_back();
  scope.outer = function.outer;
  scope.file = function.outer->file;

  std::vector<Node> params = signature["posonlyargs"].items();
  llvm::append_range(params, signature["args"].items());
  for (auto [param, arg] : llvm::zip(params, args))
    scope.names[param["arg"].text()] = arg;
  if (Node rest = signature["vararg"])
    scope.names[rest["arg"].text()] = Tuple{
        {args.begin() + std::min(params.size(), args.size()), args.end()}};
  else if (args.size() > params.size())
    fail(name, "() takes ", params.size(),
         " positional arguments, but was given ", args.size());
  llvm::append_range(params, signature["kwonlyargs"].items());
  for (const auto &[key, value] : keywords) {
    if (llvm::none_of(params,
                      [&](Node param) { return param["arg"].text() == key; }))
      fail(name, "() has no argument named '", key, "'", spellingHint(key));
    if (!scope.names.try_emplace(key, value).second)
      fail(name, "() was given '", key, "' twice");
  }
  for (const auto &[key, value] : function.defaults)
    scope.names.try_emplace(key, value);
  for (Node param : params)
    if (!scope.names.contains(param["arg"].text()))
      fail(name, "() needs the argument '", param["arg"].text(), "'");
  for (StringRef local : assignedIn(definition["body"]))
    scope.names.try_emplace(
        local,
        Poison{("'" + local + "' is used before it is given a value").str()});

  Location caller = b.getLoc();
  bool isInner = scope.file && frame->outer;
  llvm::SaveAndRestore inside(frame, &scope);
  llvm::SaveAndRestore outsideLoops(inLoop, false);
  try {
    Object result = definition.kind() == "Lambda"
                        ? evaluate(definition["body"])
                        : run(definition["body"].items()).value;
    b.setLoc(caller);
    return result;
  } catch (const Refusal &) {
    // Of a function that calls itself, the outer calls say enough.
    if (isInner && depth < 16)
      emitRemark(caller) << "in this call of " << name;
    throw;
  }
}

KernelOp Translator::import(const Callee &callee) {
  Node fields = callee.fields;
  KernelOp &found = imported[fields["value"].text()][fields["name"].text()];
  if (found)
    return found;
  OwningOpRef<ModuleOp> other =
      parseOpFile(b.getContext(), sources,
                  {fields["path"].text().str(), fields["value"].text().str(),
                   fields["on_disk"].flag()});
  require(success(other && succeeded(verify(*other)) &&
                  succeeded(inlineHelpers(*other))));
  found = other->lookupSymbol<KernelOp>(fields["name"].text());
  moveOpsBefore(*other, entry, [&](StringRef name) { return freshName(name); });
  if (!found)
    fail("the file of this op no longer has one named ", fields["name"].text());
  return found;
}

Object Translator::launch(const Callee &callee, const Objects &args,
                          const Keywords &keywords) {
  StringRef name = callee.fields["name"].text();
  if (kernel)
    fail(name, " is a whole op, so it cannot be called inside a kernel; call "
               "it outside the loop");
  KernelOp op = import(callee);
  auto params = llvm::to_vector(op.getParams().getAsRange<ParamAttr>());
  size_t numInputs = llvm::count_if(
      params, [](ParamAttr param) { return param.getRole() != Role::Out; });
  if (args.size() > numInputs)
    fail(name, "() takes ", numInputs, " arguments, but was given ",
         args.size());
  Objects given = args;
  given.resize(numInputs);
  for (const auto &[key, value] : keywords) {
    size_t index =
        llvm::find_if(params,
                      [&](ParamAttr param) { return param.getName() == key; }) -
        params.begin();
    if (index >= numInputs || index < args.size())
      fail(name, "() has no argument named '", key, "' left to give");
    given[index] = value;
  }

  // The outputs' shapes follow from the symbols that the inputs bind.
  Substitution symbols;
  DenseMap<Attribute, Shape> folds;
  Values values;
  for (auto [object, param, type] :
       llvm::zip(given, params, op.getBody()->getArgumentTypes())) {
    StringRef own = param.getName().getValue();
    const auto *tensor = object.as<Tensor>();
    auto view = dyn_cast<ViewType>(type);
    if (object.is<None>()) {
      if (!param.getOptional() && !param.getDefaultValue())
        fail(name, "() needs the argument '", own, "'");
      if (param.getBinds())
        symbols.sizes[param.getBinds()] = param.getDefaultValue();
      values.emplace_back();
    } else if (!view && !tensor) {
      const Number &number =
          expect<Number>(object, "'" + own.str() + "'", "a number");
      if (param.getBinds())
        symbols.sizes[param.getBinds()] = asSize(
            number.constant() ? integer(*number.constant()) : number, own);
      values.push_back(b.valueOf(operandOf(object), number.operand.element()));
    } else {
      if (expect<Tensor>(object, "'" + own.str() + "'", "a tensor").foldAt >= 0)
        fail("'", own, "' is a reshaped tensor, which cannot be passed to ",
             name, "(); pass it in its own shape");
      ShapeRef rest = tensor->shape;
      int extra = std::ssize(rest) - std::ssize(shapeOf(type));
      if (extra &&
          (extra < -1 || !view || !llvm::has_single_bit(view.getFoldMask())))
        fail("'", own, "' of ", name, "() must have ", shapeOf(type).size(),
             " axes, but has ", rest.size());
      if (view && !llvm::is_contained(possibleTypes(op, elementOf(type)),
                                      elementOf(tensor->view)))
        fail("'", own, "' of ", name, "() cannot be ",
             dtypeName(elementOf(tensor->view)));
      for (auto [axis, extent] : llvm::enumerate(shapeOf(type))) {
        ShapeRef part = rest.take_front(view.folds(axis) ? 1 + extra : 1);
        rest = rest.drop_front(part.size());
        if (auto symbol = dyn_cast<SizeSymbolAttr>(extent);
            symbol &&
            symbols.sizes
                .try_emplace(symbol.getName(), productOf(b.getContext(), part))
                .second)
          folds[extent] = Shape(part);
      }
      if (auto symbol = dyn_cast<SymbolType>(elementOf(type)); symbol && view)
        symbols.types.try_emplace(symbol.getName(), elementOf(tensor->view));
      values.push_back(tensor->view);
    }
  }
  for (ChoiceAttr choice : op.getChoices().getAsRange<ChoiceAttr>()) {
    if (auto type = dyn_cast<TypeAttr>(choice.getValues()[0]))
      symbols.types.try_emplace(choice.getName(), type.getValue());
    else
      symbols.sizes.try_emplace(choice.getName(), choice.getValues()[0]);
  }

  Tuple results;
  for (BlockArgument output :
       op.getBody()->getArguments().drop_front(numInputs)) {
    auto view = cast<ViewType>(output.getType());
    Shape shape;
    bool isSized = true;
    for (auto [axis, extent] : llvm::enumerate(view.getShape())) {
      forEachSymbol(extent, [&](StringAttr symbol) {
        isSized &= symbols.sizes.lookup(symbol) != nullptr;
      });
      bool unfolds = view.folds(axis) &&
                     llvm::has_single_bit(view.getFoldMask()) &&
                     folds.contains(extent);
      shape.append(unfolds ? folds[extent] : Shape{symbols.apply(extent)});
    }
    bool isWanted = !params[output.getArgNumber()].getOptional();
    if (isWanted && !isSized)
      fail("the arguments of ", name, "() do not give the shape of its result");
    results.items.push_back(
        isWanted ? Object(allocate(shape, symbols.apply(view.getElementType())))
                 : None());
    values.push_back(isWanted ? results.items.back().as<Tensor>()->view
                              : Value());
  }
  auto present =
      llvm::map_to_vector(values, [](Value value) { return value != nullptr; });
  llvm::erase(values, Value());
  LaunchOp::create(b, op.getSymName(), values, present, numInputs);
  return results.items.empty()       ? None()
         : results.items.size() == 1 ? results.items[0]
                                     : results;
}

} // namespace tilewright::frontend::python
