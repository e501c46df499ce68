//===- CNames.h - Names that C already uses ---------------------*- C++ -*-===//

#ifndef TILEWRIGHT_AOT_CNAMES_H
#define TILEWRIGHT_AOT_CNAMES_H

#include <optional>
#include <string>

namespace tilewright::aot {

/// Why a bundle's function cannot be called `name`, to follow "which is"; or
/// nothing if it can. The name has the form PREFIX_OP.
std::optional<std::string_view> whyTaken(const std::string &name);

/// Whether NAME.h would hide a header of the C library from a program that has
/// the bundle's folder on its include path.
bool hidesSystemHeader(std::string_view name);

} // namespace tilewright::aot

#endif
