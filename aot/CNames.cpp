//===- CNames.cpp - Names that C already uses -----------------------------===//

#include "aot/CNames.h"

#include "runtime/support/Text.h"

#include <algorithm>
#include <dlfcn.h>
#include <fnmatch.h>
#include <gnu/lib-names.h>

namespace tilewright::aot {

namespace {

/// Those with an underscore, since a function's name has one.
constexpr std::string_view kKeywords =
    "and_eq not_eq or_eq xor_eq co_await co_return co_yield const_cast "
    "dynamic_cast reinterpret_cast static_cast contract_assert static_assert "
    "thread_local typeof_unqual _Static_assert _Thread_local __asm__ "
    "__attribute__ __extension__ __atomic_* __builtin_*";

/// Of <stddef.h> and <stdint.h>, which the API's header includes.
constexpr std::string_view kTypesAndMacros =
    "?(u)int?(_least|_fast)@(8|16|32|64)_t ?(u)int@(ptr|max)_t "
    "@(size|ssize|ptrdiff|wchar|char8|char16|char32|max_align|nullptr)_t "
    "?(U)INT?(_LEAST|_FAST)@(8|16|32|64)_@(MIN|MAX|WIDTH|C) "
    "?(U)INT@(PTR|MAX)_@(MIN|MAX|WIDTH|C) "
    "@(SIZE|PTRDIFF|SIG_ATOMIC|WCHAR|WINT)_@(MIN|MAX|WIDTH)";

constexpr std::string_view kHeaders =
    "assert complex ctype errno features fenv float inttypes limits locale "
    "math pthread sched setjmp signal stdarg stdatomic stdbool stddef stdint "
    "stdio stdlib string strings threads time unistd wchar wctype";

/// `patterns` are the shell's, with spaces between them.
bool matchesAny(std::string_view patterns, const std::string &name) {
  return std::ranges::any_of(rt::split(patterns, ' '), [&](auto pattern) {
    return ::fnmatch(std::string(pattern).c_str(), name.c_str(),
                     FNM_EXTMATCH) == 0;
  });
}

/// A function of that name would take the library's place in the whole program.
bool isInCLibrary(const std::string &name) {
  // A lookup in libm also searches libc, which it depends on.
  static void *library = ::dlopen(LIBM_SO, RTLD_LAZY);
  return library && ::dlsym(library, name.c_str());
}

} // namespace

std::optional<std::string_view> whyTaken(const std::string &name) {
  if (matchesAny(TILEWRIGHT_API_NAMES, name))
    return "a name in Tilewright's C API";
  if (matchesAny(kKeywords, name))
    return "a keyword of C or C++";
  if (matchesAny(kTypesAndMacros, name) || isInCLibrary(name))
    return "a name in the C library";
  return std::nullopt;
}

bool hidesSystemHeader(std::string_view name) {
  return matchesAny(kHeaders, std::string(name));
}

} // namespace tilewright::aot
