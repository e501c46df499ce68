//===- Framework.cpp - What the binding knows of a tensor type ------------===//

#include "Framework.h"

#include "Torch.h"

#include <unordered_map>

namespace tilewright::python {

static const dlpack::ExchangeApi *findExchangeApi(nb::handle type) {
  constexpr const char *name = "dlpack_exchange_api";
  nb::object capsule =
      nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), name))
    return nullptr;
  const auto *api = static_cast<const dlpack::ExchangeApi *>(
      PyCapsule_GetPointer(capsule.ptr(), name));
  while (api && api->version.majorNumber != dlpack::kMajorVersion)
    api = api->older;
  return api && api->view ? api : nullptr;
}

static Framework describe(nb::handle type) {
  Framework framework;
  if (!nb::hasattr(type, "__dlpack__"))
    return framework;
  framework.adapter =
      nb::module_::import_("tilewright._frameworks").attr("lookup")(type);
  framework.exchange = findExchangeApi(type);
  framework.allocates = nb::cast<bool>(framework.adapter.attr("allocates"));
  framework.immutable = nb::cast<bool>(framework.adapter.attr("immutable"));
  nb::object name = framework.adapter.attr("name");
  framework.kind = name.equal(nb::str("torch")) ? torch::classify(type)
                   : name.equal(nb::str("jax")) ? Framework::Kind::Jax
                                                : Framework::Kind::Foreign;
  return framework;
}

const Framework &Framework::of(nb::handle object) {
  // Guarded by the GIL, and leaked because it outlives the interpreter.
  static auto *known = new std::unordered_map<PyObject *, Framework>;
  nb::handle type = object.type();
  if (auto found = known->find(type.ptr()); found != known->end())
    return found->second;
  Framework framework = describe(type);
  // The reference keeps another type from taking this one's address.
  return known->emplace(type.inc_ref().ptr(), std::move(framework))
      .first->second;
}

} // namespace tilewright::python
